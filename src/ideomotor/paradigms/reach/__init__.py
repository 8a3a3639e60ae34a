"""Decisions in reach (Alonso-Diaz, Cantlon & Piantadosi 2015), on hand and mouse paths."""

PARADIGMS = {"reach": "paradigm:Reaching"}
MODELS = {"reach": "models:Reach", "reach-conflict": "models:ReachConflict"}
