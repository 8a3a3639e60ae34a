"""A methods paragraph for a mixed model, with its citations."""

from ideomotor import __version__
from ideomotor.sections import Items, Section, count
from ideomotor.stats.mixed.analysis import Analysis

_BATES = (
    "Bates, D., Mächler, M., Bolker, B., & Walker, S. (2015). Fitting linear mixed-effects models "
    "using lme4. Journal of Statistical Software, 67(1), 1–48."
)
_HOLM = (
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6(2), 65–70."
)
_SATTERTHWAITE = (
    "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance "
    "components. Biometrics Bulletin, 2(6), 110–114."
)


def methods(analysis: Analysis) -> Section:
    """What was done, in words that can go into a paper."""
    model, fit = analysis.model, analysis.tables["fits"].iloc[0]
    mixed, linear = bool(model.effects.groupings), model.event is None
    people = "" if model.people is None else f" from {count(fit['n_people'], 'person', 'people')}"
    how = f"{'' if linear else ', with the Laplace approximation'} (Bates et al., 2015)" * mixed
    said = [
        f"The {fit['family']}{' mixed' * mixed} model {fit['formula']} was fitted to "
        f"{count(fit['n_rows'], 'observation')}{people} by maximum likelihood{how}, in ideomotor "
        f"{__version__}."
    ]
    references = [_BATES] * mixed
    if analysis.terms:
        said.append(
            "Each term had a likelihood-ratio test against the model without it, with the terms "
            "that contain it left out of both (type II). Contrasts compare marginal means, with "
            "other factors weighted equally and other predictors at their means, and their p "
            "values are adjusted by Holm's (1979) method."
        )
        references.append(_HOLM)
    if analysis.terms and mixed and linear:
        said.append(
            "Type II F tests, means and contrasts come from the whole model's restricted maximum "
            "likelihood fit, with Satterthwaite's (1946) degrees of freedom."
        )
        references.append(_SATTERTHWAITE)
    return Section("Methods", [" ".join(said), *[Items(references)] * bool(references)])
