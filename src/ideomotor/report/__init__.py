"""Figures, prose and HTML."""
