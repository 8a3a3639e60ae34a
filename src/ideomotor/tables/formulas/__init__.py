"""Formulas in lme4's notation: their parser, variables and design matrices."""
