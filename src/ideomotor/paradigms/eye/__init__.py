"""Saccades, pursuit and eye-hand coordination (Huang 2014, chapter 4)."""

PARADIGMS = {"eye": "paradigm:Eye"}
MODELS = {
    "infomax": "models:Infomax",
    "min-variance": "models:MinimumVariance",
    "internal-feedback": "models:InternalFeedback",
}
