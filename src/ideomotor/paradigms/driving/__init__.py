"""Sensorimotor speed, goal and motivation from driving (Huang 2014, chapters 5 and 6)."""
