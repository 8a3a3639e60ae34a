"""One module per benchmark, found by its file name. Modules that start with _ are helpers."""
