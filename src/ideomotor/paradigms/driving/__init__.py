"""Sensorimotor speed, goal and motivation from driving (Huang 2014, chapters 5 and 6)."""

PARADIGMS = {"move-and-go": "paradigm:Pushing", "driving": "paradigm:Driving"}
MODELS = {
    "move-and-go": "models:MoveAndGoModel",
    "speed-and-stop": "drivers:OptimalDriver",
    "pd-driver": "drivers:PdDriver",
}
