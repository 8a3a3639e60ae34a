"""One person's posterior, evidence and best fit."""
