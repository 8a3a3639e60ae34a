"""The public functions: each command is a thin call of one of them."""
