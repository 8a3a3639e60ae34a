"""The papers' results, a module for each study."""
