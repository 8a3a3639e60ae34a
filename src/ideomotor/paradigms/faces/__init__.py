"""Facial expression during a task (Huang 2014, chapter 7)."""

PARADIGMS = {"faces": "paradigm:Faces"}
