"""A methods paragraph for a mixed model, with its citations."""

from ideomotor import __version__
from ideomotor.report.groups.comparison import Comparison
from ideomotor.sections import Items, Section, count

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


def methods(comparison: Comparison) -> Section:
    """What was done, in words that can go into a paper."""
    fit = comparison.tables["fits"].iloc[0]
    mixed, linear = (comparison.tables["variances"]["term"] != "").any(), comparison.event is None
    people = (
        "" if comparison.people is None else f" from {count(fit['n_people'], 'person', 'people')}"
    )
    how = (
        ""
        if not mixed
        else " (Bates et al., 2015)"
        if linear
        else (", with the Laplace approximation (Bates et al., 2015)")
    )
    said = [
        f"The {fit['family']}{' mixed' * bool(mixed)} model {comparison.formula} was fitted to "
        f"{count(fit['n_rows'], 'observation')}{people} by maximum likelihood{how}, in ideomotor "
        f"{__version__}."
    ]
    references = [_BATES] * bool(mixed)
    if comparison.terms:
        said.append(
            "Each term had a likelihood-ratio test against the model without it, with the terms "
            "that contain it left out of both (type II). Contrasts compare marginal means, with "
            "other factors weighted equally and other predictors at their means, and their p "
            "values are adjusted by Holm's (1979) method."
        )
        references.append(_HOLM)
    if comparison.terms and mixed and linear:
        said.append(
            "Type II F tests, means and contrasts come from the whole model's restricted maximum "
            "likelihood fit, with Satterthwaite's (1946) degrees of freedom."
        )
        references.append(_SATTERTHWAITE)
    return Section("Methods", [" ".join(said), *[Items(references)] * bool(references)])
