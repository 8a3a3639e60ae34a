"""Matching or maximising in choice among several options (Huang 2014, chapter 2)."""

PARADIGMS = {"search": "paradigm:Search"}
MODELS = {
    "dbm-max": "models:DbmMax",
    "dbm-match": "models:DbmMatch",
    "dbm-softmax": "models:DbmSoftmax",
    "fbm-max": "models:FbmMax",
    "fbm-match": "models:FbmMatch",
    "fbm-softmax": "models:FbmSoftmax",
    "melioration": "models:Melioration",
}
