"""A methods paragraph for a mixed model, with its citations."""

from ideomotor import __version__
from ideomotor.report.groups.findings import FromFits
from ideomotor.sections import Items, Section, count, listed
from ideomotor.stats.mixed.analysis import Analysis

_BATES = (
    "Bates, D., Mächler, M., Bolker, B., & Walker, S. (2015). Fitting linear mixed-effects models "
    "using lme4. Journal of Statistical Software, 67(1), 1–48."
)
_BELL = (
    "Bell, R. M., & McCaffrey, D. F. (2002). Bias reduction in standard errors for linear "
    "regression with multi-stage samples. Survey Methodology, 28(2), 169–181."
)
_BRUNNER = (
    "Brunner, E., Dette, H., & Munk, A. (1997). Box-type approximations in nonparametric "
    "factorial designs. Journal of the American Statistical Association, 92(440), 1494–1502."
)
_HOLM = (
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6(2), 65–70."
)
_SATTERTHWAITE = (
    "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance "
    "components. Biometrics Bulletin, 2(6), 110–114."
)


def methods(analysis: Analysis, from_fits: FromFits) -> Section:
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
    if from_fits.outcome or from_fits.predictors:
        said.append(
            "First, each person's posterior was reweighted from its prior to a normal population "
            "that followed the formula."
        )
    if from_fits.outcome:
        said.append(
            f"Estimates of {listed(from_fits.outcome)} then entered the outcome as jackknife "
            "pseudo-values of that population's regression."
        )
    if from_fits.predictors:
        said.append(
            f"As predictors, estimates of {listed(from_fits.predictors)} were replaced by their "
            "posterior means in that population (regression calibration)."
        )
    floor = "" if analysis.robust.alone else ", or the model's own where those were larger"
    restricted = ", about the restricted maximum likelihood fit" * (mixed and linear)
    said.append(
        "Tests and intervals use bias-reduced standard errors (CR2; Bell & McCaffrey, 2002), "
        f"clustered by {listed(analysis.robust.clusters)}{restricted}{floor}, with "
        "Satterthwaite's (1946) degrees of freedom."
    )
    references = [*[_BATES] * mixed, _BELL, _SATTERTHWAITE]
    if analysis.terms:
        said.append(
            "Each term was tested allowing for all others but those that contain it (type II), "
            "with Box's approximation (Brunner et al., 1997). Contrasts compare marginal means, "
            "with other factors weighted equally and other predictors at their means, and their p "
            "values are adjusted by Holm's (1979) method."
        )
        references += [_BRUNNER, _HOLM]
    return Section("Methods", [" ".join(said), Items(sorted(references))])
