"""The report says what the tables say, for studies of every shape, on any screen."""

import base64
import re
import shutil
from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from ideomotor import Parameter, Uniform
from ideomotor.report.fit import describe_fit
from ideomotor.results import Result, load, provenance
from ideomotor.sections import Listing, Plot, Section

pytestmark = pytest.mark.filterwarnings("error:A figure could not be drawn")

ODD = "=<script>document.title='ran'</script>$\\nope{$\x1b"
PARAMETERS = [
    Parameter("memory", "How much is kept", 0.5, Uniform(0, 1)),
    Parameter("delay", "Time to respond", 0.5, Uniform(0, 1), unit="s"),
]


def study(people=12, labels=("a", "b"), sessions=None, levels=("",), gaps=4.0, **traits):
    """A fit's tables, in which each model's log evidence is `gaps` below the one before."""
    rng = np.random.default_rng(0)
    who = pd.DataFrame({"subject": [ODD, *(f"{i:03}" for i in range(1, people))], "gap": gaps})
    who = who.merge(pd.DataFrame({"session": sessions}), "cross") if sessions else who
    person = list(who.columns.drop("gap"))
    fits = who.merge(pd.DataFrame({"model": labels}), "cross")
    fits["log_evidence"] = -fits.pop("gap") * fits["model"].map(labels.index)
    fits = fits.assign(n_trials=2, n_excluded=1, status="ok", note="", ess=1600.0, pareto_k=0.2)
    names = pd.DataFrame({"parameter": "delay", "level": levels})
    names.loc[len(names)] = ["memory", ""]
    estimates = fits[[*person, "model"]].merge(names, "cross")
    mean = rng.uniform(0.45, 0.55, len(estimates))
    half = np.where(estimates["parameter"] == "memory", 0.45, 0.02)
    estimates = estimates.assign(estimate=mean, sd=half / 2, lower=mean - half, upper=mean + half)
    trials = fits[[*person, "model"]].merge(pd.DataFrame({"excluded": [""] * 9 + [ODD]}), "cross")
    tables = {"estimates": estimates, "fits": fits, "trials": trials}
    if len(labels) > 1:
        total = fits.groupby([*person[1:], "model"], as_index=False)["log_evidence"].sum()
        first = total["model"] == labels[0]
        tables["comparison"] = total.assign(
            n_best=first * people, frequency=0.5, protected_exceedance=first * 1.0, n_people=people
        )
        wide = fits.pivot(index=person, columns="model", values="log_evidence")
        tables["bayes_factors"] = pd.concat(
            (wide[b] - wide[a]).reset_index(name="log_bayes_factor").assign(model=b, against=a)
            for a, b in combinations(labels, 2)
        )
    usual = {"parameters": PARAMETERS, "methods": "It decays.", "references": ("Author (2000).",)}
    usual |= {"derived_units": {}, "paradigm": SimpleNamespace(trial_word="trial")}
    model = SimpleNamespace(**usual | {"bare": False, "robust": False} | traits)
    choices = {"priors": {each.name: str(each.prior) for each in PARAMETERS}}
    settings = {"models": dict.fromkeys(labels, choices), "method": "We sampled."}
    return tables, dict.fromkeys(labels, model), person, provenance("fit", settings, None, 0)


def reported(tables, models, person, run):
    return Result("fit", tables, run, describe_fit(tables, models, person, run), title=ODD)


def said(result):
    return " ".join([*result.findings, *result.warnings])


def figures(result):
    sources = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', result.report)
    return [ElementTree.fromstring(base64.b64decode(source)) for source in sources]


def test_findings_count_the_bayes_factors_in_the_right_direction():
    result = reported(*study(6, gaps=[6.0, 3.5, 2.0, 1.0, -1.0, -1.2]))
    assert "favours a, by 10.3 log units over the next model, b" in said(result)
    assert "favours a in 3 of 6 people, b in 1, and neither in 2" in said(result)
    (section,) = (each for each in result.sections if each.title == "Model comparison")
    assert section.content[3].frame.iloc[0].tolist() == ["b", 0, 0, 1, 2, 1, 1, 1]


def test_weak_or_conflicting_evidence_is_not_overclaimed():
    assert "does not tell a from b" in said(reported(*study(1, gaps=1.0)))
    assert "which is positive evidence" in said(reported(*study(1, gaps=2.0)))
    assert "A minority drives that sum" in said(reported(*study(3, gaps=[5.0, 5.0, -50.0])))
    assert "evidence for a and b is approximate" in said(reported(*study(robust=True)))
    tables, *rest = study()
    tables["comparison"]["protected_exceedance"] = [0.9, 0.1]
    assert "no model is clearly the most common" in said(reported(tables, *rest))


def test_a_parameter_that_is_mostly_prior_is_flagged():
    assert "say little about memory (a; 12 of 12 estimates):" in said(reported(*study()))


def test_bad_fits_are_named_first():
    tables, *rest = study()
    tables["fits"].loc[2, ["status", "note"]] = ["failed", "no trials"]
    tables["fits"].loc[5, "status"] = "unreliable"
    result = reported(tables, *rest)
    assert result.warnings[0].startswith("1 of 24 fits failed")
    assert "(person 001; a). It says: no trials." in result.warnings[0]
    assert "(person 002; b)" in result.warnings[1]
    assert "passed its" not in said(result)
    assert "Crosses" not in result.report and not result.ok


def test_each_kind_of_note_is_given_once():
    tables, *rest = study(labels=("a",))
    noted = tables["fits"].loc[[1, 1, 2, 3], ["subject", "model"]]
    tables["notes"] = noted.assign(note=["cut at 1 s", "few; errors", "cut at 2 s", "few; errors"])
    assert reported(tables, *rest).warnings[:2] == [
        "2 fits have a note (people 001 and 002; a). The first says: cut at 1 s.",
        "2 fits have a note (people 001 and 003; a). It says: few; errors.",
    ]


def test_a_parameter_that_varies_is_given_by_level():
    tables, models, person, run = study(labels=("a",), levels=("easy", "hard"))
    run["settings"]["models"]["a"]["vary"] = {"delay": "condition"}
    tables["estimates"]["estimate"] = tables["estimates"]["level"].map({"easy": 0.3, "hard": 0.6})
    found = said(reported(tables, models, person, run))
    assert "Under a, delay has a median of 0.300 (easy) and 0.600 (hard)." in found


@pytest.mark.parametrize("status", ["ok", "failed"])
def test_a_fit_without_estimates(status):
    tables, *rest = study(labels=("a",))
    tables |= {"estimates": tables["estimates"][:0], "fits": tables["fits"].assign(status=status)}
    expected = {"ok": "nothing to estimate", "failed": "No fit of a to 12 people succeeded"}
    assert expected[status] in reported(tables, *rest).report


def test_a_bare_estimator_claims_no_interval_or_check():
    tables, *rest = study(labels=("a",), bare=True)
    tables["estimates"][["sd", "lower", "upper"]] = np.nan
    tables["fits"][["log_evidence", "ess", "pareto_k"]] = np.nan
    report = reported(tables, *rest).report
    assert not re.search(r"95% interval|passed its|priors were|\bnan\b", report)


@pytest.mark.parametrize(
    ("shape", "n_figures"),
    [
        ({"people": 1, "labels": ("a",)}, 0),
        ({"people": 1, "sessions": ["1", "2"]}, 3),
        ({"people": 3, "sessions": list("12345678")}, 3),
        ({"people": 400, "labels": tuple("abcdefg"), "levels": ("easy", "hard")}, 8),
    ],
)
def test_every_shape_of_study_gives_a_short_report(shape, n_figures):
    result = reported(*study(**shape))
    assert len(figures(result)) == n_figures
    assert len(result.report) < 600_000 and len(result.summary().splitlines()) < 70
    assert not re.search(r"\bnan\b|None", re.sub('src="[^"]*"', "", result.report))


def test_text_stays_text(tmp_path):
    result = reported(*study(labels=("$\\nope{$<b>", "b"), levels=(ODD, "x"))).save(tmp_path)
    assert "<script" not in result.report + result._repr_html_()
    assert "\x1b" not in result.summary()
    assert any("$\\nope{$<b>" in "".join(figure.itertext()) for figure in figures(result))
    assert load(tmp_path).estimates["subject"][0] == ODD


def test_log_axes_have_plain_labels():
    plot = Plot(lambda figure: figure.add_subplot().loglog([1, 1000], [2, 5]), "Logs")
    (figure,) = figures(Result("fit", {}, {}, [Section("Part", [plot])]))
    words = " ".join(each.text for each in figure.iterfind(".//{*}text"))
    assert "1000" in words and "$" not in words


def test_a_figure_that_fails_does_not_cost_the_results(tmp_path):
    sections = [Section("Part", [Plot(lambda figure: 1 / 0, "Broken")])]
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        Result("fit", {"fits": pd.DataFrame({"n": [1]})}, {}, sections).save(tmp_path)
    assert "could not be drawn" in load(tmp_path).report


def test_in_a_browser_at_desktop_and_phone_widths(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    result = reported(*study(labels=("a" * 90, "b", "c")))
    wide = Plot(lambda figure: figure.add_subplot().plot([1, 2]), "A wide figure")
    many = Listing(pd.DataFrame(np.ones((2, 40))))
    result.sections.append(Section("Wide things", [wide, many, "x" * 300]))
    address = (result.save(tmp_path).path / "report.html").as_uri()
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            images = page.evaluate(
                "[...document.images].map(i => [i.alt, i.width / i.naturalWidth])"
            )
            assert len(images) == 5
            assert all(alt and 0.79 < scale < 1.01 for alt, scale in images)
        assert page.title().startswith("=<script>")
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert not messages
