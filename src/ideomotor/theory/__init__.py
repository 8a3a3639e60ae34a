"""Pure mathematics: arrays in, arrays out, with no tables and no parameters by name."""
