"""Sensorimotor speed, goal and motivation from driving (Huang 2014, chapters 5 and 6)."""

PARADIGMS = {"move-and-go": "paradigm:MoveAndGo", "driving": "paradigm:Driving"}
MODELS = {
    "move-and-go": "models:MoveAndGoModel",
    "speed-and-stop": "models:SpeedAndStop",
    "pd-driver": "models:PdDriver",
}
