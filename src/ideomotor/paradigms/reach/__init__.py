"""Decisions in reach (Alonso-Diaz, Cantlon & Piantadosi 2015), on hand and mouse paths."""
