"""Sequential effects in two-choice tasks (Huang 2014, chapter 3)."""

PARADIGMS = {"two-choice": "paradigm:TwoChoice"}
MODELS = {"ddm": "models:Ddm", "fbm-ddm": "learners:FbmDdm", "dbm-ddm": "learners:DbmDdm"}
