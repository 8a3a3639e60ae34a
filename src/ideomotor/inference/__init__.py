"""From a likelihood to estimates, evidence and comparisons, for any model."""
