"""Continuous tracking of a wandering target (Bonnen et al. 2015; Straub & Rothkopf 2022)."""

PARADIGMS = {"tracking": "paradigm:Tracking"}
MODELS = {"tracking": "models:OptimalTracker"}
