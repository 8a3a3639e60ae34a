"""Infer what people believed and wanted from their choices and movements."""

from importlib import import_module
from typing import Any

from ideomotor_lab import __version__ as __version__

# Imported on first use, so that `ideomotor --help` loads neither JAX nor pandas.
_PUBLIC = {
    "check": "workflows.check",
    "demo": "workflows.demo",
    "fit": "workflows.fit",
    "groups": "workflows.groups",
    "measure": "workflows.measure",
    "models": "workflows.models",
    "power": "workflows.power",
    "recover": "workflows.recover",
    "reliability": "workflows.reliability",
    "reproduce": "workflows.reproduce",
    "run": "lab.run",
    "simulate": "workflows.simulate",
    "simulate_cohort": "workflows.cohort",
    "load": "results",
    "Result": "results",
    "InputError": "errors",
    "LqgModel": "lqg",
    "System": "theory.lqg",
    "Model": "model",
    "Paradigm": "model",
    "Parameter": "model",
    "Prepared": "model",
    "Statistic": "model",
    "Role": "tables",
    "option": "options",
    "find_model": "paradigms",
    "find_paradigm": "paradigms",
    "Beta": "model.priors",
    "DiscreteUniform": "model.priors",
    "Gamma": "model.priors",
    "HalfNormal": "model.priors",
    "LogNormal": "model.priors",
    "LogitNormal": "model.priors",
    "Normal": "model.priors",
    "ShiftedLogNormal": "model.priors",
    "Uniform": "model.priors",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'ideomotor' has no attribute {name!r}")
    return getattr(import_module(f"ideomotor.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
