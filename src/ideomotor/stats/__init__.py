"""Mixed models and classical tests."""
