"""The tables and results that `groups` is given, joined into the one that it analyses."""
