"""A figure that is drawn from its stored numbers looks like the original."""

import gzip
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm

import ideomotor
from ideomotor import InputError, Result, load, plotting
from ideomotor.report import drawing
from ideomotor.results import provenance
from ideomotor.sections import Items, Listing, Panels, Plot, Section
from ideomotor.studies import faces
from tests.results import test_report
from tests.support import command

pytestmark = pytest.mark.filterwarnings("error:A figure could not be drawn")

X = np.arange(1.0, 7)
Y = np.array([0.3, 0.5, 0.45, 0.9, 0.7, 0.8])
GRID = np.outer(X, Y)
RUN = provenance("measure", {}, None, 1)


def pixels(figure):
    with drawing._style():
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    return np.asarray(canvas.buffer_rgba()).astype(int)


def differing(plot, stored):
    """The share of pixels that differ visibly between a plot and its stored description."""
    before, after = (pixels(drawing.fill(p)) for p in (plot, replace(plot, draw=stored)))
    return (np.abs(before - after).max(axis=2) > 8).mean()


def result(*content):
    return Result("measure", {}, RUN, [Section("Part", content)])


def lines(axes):
    axes.plot(X, np.where(X == 3, np.nan, Y), "o--", fillstyle="none", label="$a{$")
    axes.plot(X, Y / 2, ".", alpha=0.4, markeredgewidth=0, label="b")
    axes.step(X, Y / 3)
    axes.axhline(0.2, color="k", linestyle=":", zorder=0)
    axes.axvline(2)
    axes.axline((1, 0.1), slope=0.1)
    axes.plot([], [])
    axes.legend(title="Key", loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    axes.spines["left"].set_bounds(0, 0.6)


def points(axes):
    axes.scatter(X, Y, s=12, alpha=0.7, linewidths=0, label="people")
    axes.scatter(X, Y / 2, 10 * X, Y, marker="s")
    axes.scatter([], [])
    plotting.observed(axes, X, Y + 1, Y / 5, capsize=2)
    axes.vlines(X, 0, Y, colors=plotting.PALETTE[:6], linewidth=2, linestyles="--", alpha=0.4)
    axes.vlines([], [], [])
    axes.locator_params(nbins=3)
    axes.legend()


def areas(axes):
    axes.fill_between(X, Y, np.where(X == 3, np.nan, 2 * Y), alpha=0.2, linewidth=0, label="band")
    axes.stairs(Y[1:], X, fill=True, alpha=0.15)
    axes.stairs(X[1:], np.sort(Y), orientation="horizontal", baseline=7)
    axes.axvspan(1, 2, color=plotting.FAINT, linewidth=0)
    axes.axhspan(1, 1.1, zorder=0)
    axes.legend(loc="upper left")


def bars(axes):
    axes.bar(list("abcdef"), 1e7 * Y, yerr=1e6 * Y, hatch="/", edgecolor="k")
    axes.set(title="Title", xlabel="Across", ylabel="Up")
    axes.grid(True, axis="y")


def texts(axes):
    axes.set_xticks(X, ["R\nA", "$x{$", *"cdef"], rotation=45, ha="right", linespacing=1.1)
    axes.text(0.5, 1.02, "Above", transform=axes.transAxes, ha="center", color=plotting.GREY)
    axes.text(2, 0.5, "Within", rotation=20)
    axes.annotate(
        "There", (3, 0.2), (20, 20), textcoords="offset points", arrowprops={"arrowstyle": "->"}
    )
    axes.invert_yaxis()


def scales(axes):
    axes.plot(10**X / 100, X**3)
    axes.set_xscale("symlog", linthresh=0.5, linscale=0.3)
    axes.set_yscale("log")


def grid(figure):
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    left.hist(Y)
    left.twinx().plot(Y, X)
    right.boxplot([X, Y])
    figure.suptitle("Both")
    figure.legend(left.plot(Y, Y), ["line"], loc="outside right upper")


PLOTS = [
    *(
        plotting.panel(draw, "", name=draw.__name__)
        for draw in (lines, points, areas, bars, texts, scales)
    ),
    plotting.panel(lambda a: a.imshow(GRID, cmap="Blues", vmin=0, vmax=9), "", name="image"),
    plotting.panel(
        lambda a: a.imshow(
            GRID, origin="lower", extent=(0, 1, 2, 9), aspect="auto", norm=LogNorm()
        ),
        "",
        name="shade",
    ),
    plotting.panel(lambda a: a.violinplot([X, Y]), "", name="violins"),
    plotting.panel(lambda a: a.contour(GRID), "", name="contours"),
    plotting.panel(
        lambda a: pd.Series(Y, pd.date_range("2020", periods=6)).plot(ax=a), "", name="dates"
    ),
    Plot(grid, "", name="grid"),
]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    return load(result(*PLOTS).save(tmp_path_factory.mktemp("plots")).path)


@pytest.mark.parametrize("plot", PLOTS, ids=lambda plot: plot.name)
def test_a_loaded_figure_looks_like_the_original(loaded, plot):
    stored = loaded.figures.drawing(plot.name)
    assert not stored.picture
    assert differing(plot, stored) < 1e-4


def test_the_comparison_sees_a_missing_mark(loaded):
    stored = loaded.figures.drawing("lines")
    (chart,) = stored.charts
    lacking = replace(stored, charts=[replace(chart, marks=chart.marks[:1] + chart.marks[2:])])
    assert differing(PLOTS[0], lacking) > 1e-4


def assert_like_the_originals(figures):
    blocks = [block for section in figures.sections for block in section.content]
    plots = [p for b in blocks for p in getattr(b, "plots", [b]) if isinstance(p, Plot)]
    assert plots
    for plot in plots:
        assert not figures.drawing(plot.name).picture, plot.name
        assert differing(plot, figures.drawing(plot.name)) < 1e-4, plot.name


@pytest.mark.parametrize(
    ("paradigm", "model", "trials"),
    [
        ("two-choice", "dbm-ddm", 120),
        ("search", "dbm-max", 90),
        ("reach", "reach", 40),
        ("driving", "speed-and-stop", 3),
        ("tracking", "tracking", 2),
    ],
)
def test_the_figures_of_measure_look_like_the_originals(paradigm, model, trials):
    study = ideomotor.simulate(model, 3, trials)
    assert_like_the_originals(ideomotor.measure(paradigm, study, workers=1).figures)


def test_the_figures_of_faces_and_of_groups_look_like_the_originals():
    measured = ideomotor.measure(
        "faces", faces.simulate(np.random.default_rng(0), 10, 10), workers=1
    )
    assert_like_the_originals(measured.figures)
    people = pd.DataFrame({"subject": range(36), "y": GRID.ravel(), "band": list("abc") * 12})
    assert_like_the_originals(ideomotor.groups(people, "y ~ band").figures)


def test_the_figures_of_a_fit_look_like_the_originals():
    assert_like_the_originals(test_report.reported(*test_report.study(levels=("x", "y"))).figures)


@pytest.mark.slow
def test_the_figures_of_the_published_studies_look_like_the_originals():
    assert_like_the_originals(ideomotor.reproduce().figures)


def test_a_colour_bar_keeps_its_place_and_its_scale():
    plot = Plot(lambda f: f.colorbar(f.add_subplot().pcolormesh(GRID), label="Scale"), "", name="a")
    figure = result(plot).figures["a"]
    assert figure.axes[1].get_ylabel() == "Scale"
    assert figure.axes[1].get_ylim() == pytest.approx((GRID.min(), GRID.max()))
    assert figure.axes[0].get_position().x1 < figure.axes[1].get_position().x0


def test_what_marks_cannot_describe_is_kept_as_a_picture(tmp_path):
    plot = Plot(lambda f: f.add_subplot(polar=True).plot(X, Y), "", plotting.THIRD, "polar")
    saved = result(plot).save(tmp_path)
    assert load(tmp_path).figures.drawing("polar").picture
    assert (pixels(load(tmp_path).figures["polar"]) == pixels(saved.figures["polar"])).all()
    assert pixels(saved.figures["polar"]).min() < 200


def test_each_look_up_is_a_new_figure_that_can_be_restyled(loaded):
    (axes,) = loaded.figures["lines"].axes
    axes.lines[1].get_xydata()[:] = 0
    axes.lines[1].set_color("red")
    axes.set_xlim(0, 100)
    assert 100 in axes.get_xticks()
    assert [text.get_text() for text in axes.legend().get_texts()] == ["$a{$", "b"]
    line = loaded.figures["lines"].axes[0].lines[1]
    assert line.get_color() != "red" and list(line.get_ydata()) == list(Y / 2)


def test_the_numbers_are_a_table(loaded):
    table = loaded.figures.data("lines")
    assert table.query("label == 'b'")[["x", "y"]].to_numpy().tolist() == np.c_[X, Y / 2].tolist()
    level = table[table["mark"] == 3]
    assert level["x"].isna().all() and (level["y"] == 0.2).all()
    cells = loaded.figures.data("image").pivot(index="y", columns="x", values="value")
    assert (cells.to_numpy() == GRID).all() and list(cells.index) == pytest.approx(range(6))


def test_names_are_unique_and_suit_a_file():
    names = ["a", "A", "a", "../x/y", "nul", "", "w" * 300]
    figures = result(*(plotting.panel(lines, "Rate (%).", name=name) for name in names)).figures
    assert list(figures) == ["a", "A-2", "a-3", "x-y", "figure-nul", "part-rate", "w" * 60]
    assert figures.get("b") is None
    with pytest.raises(InputError, match="Did you mean 'x-y'"):
        figures["x_y"]


def test_a_panel_carries_its_part_of_the_key():
    key = {"record": plotting.PALETTE[0], "other": plotting.PALETTE[1]}
    panel = plotting.panel(lambda axes: axes.plot(X, color=key["record"]), "", name="a")
    figures = result(Panels([panel], "", key)).figures
    assert set(figures.data("a")["label"]) == {"record"}
    (legend,) = figures["a"].legends
    assert [text.get_text() for text in legend.get_texts()] == ["record"]


def test_sections_come_back_as_records(tmp_path):
    frame = pd.DataFrame({"id": ["007", None], "x": [np.inf, np.nan], "n": [1, 2], "b": True})
    content = ["Words.", Items(["one"]), Listing(frame, "All", printed=True)]
    saved = result(*content, Panels(PLOTS[:2], "Two", {"record": "#0072b2"})).save(tmp_path)
    for copy in (load(tmp_path), pickle.loads(pickle.dumps(saved))):
        (section,) = copy.sections
        pd.testing.assert_frame_equal(section.content[2].frame, frame)
        assert (pixels(copy.figures["points"]) == pixels(saved.figures["points"])).all()
        again = Result("measure", {}, RUN, copy.sections)
        assert again.report.count("<img") == 2
        assert again.report.split("<img")[0] == saved.report.split("<img")[0]
    (tmp_path / "sections.json.gz").write_bytes(gzip.compress(b'[{"record": "Path"}]'))
    with pytest.raises(InputError, match="no longer as it was"), pytest.warns(match="Changed"):
        load(tmp_path)


def files(folder):
    return sorted(file.name for file in (folder / "figures").iterdir())


def test_figures_files_follow_the_folders_rules(tmp_path):
    first = result(PLOTS[0]).save(tmp_path, figures="pdf")
    before = (tmp_path / "figures/lines.pdf").read_bytes()
    load(tmp_path).save(tmp_path, figures="svg")
    first.save(tmp_path)
    assert files(tmp_path) == ["lines.pdf", "lines.svg"]
    assert (tmp_path / "figures/lines.pdf").read_bytes() == before

    (tmp_path / "figures/lines.png").write_text("mine")
    with pytest.raises(InputError, match=r"figures/lines\.png, which ideomotor did not write"):
        first.save(tmp_path, overwrite=True, figures="png")
    (tmp_path / "figures/lines.svg").write_text("edited")
    with pytest.raises(InputError, match="edited afterwards"):
        first.save(tmp_path)
    (tmp_path / "figures/lines.pdf").rename(tmp_path / "moved.pdf")
    assert list(load(tmp_path).figures) == ["lines"]
    Result("measure", {}, RUN | {"seed": 2}).save(tmp_path, overwrite=True)
    assert files(tmp_path) == ["lines.png", "lines.svg"]


def test_another_runs_figures_go_with_it(tmp_path):
    result(PLOTS[0]).save(tmp_path, figures="png")
    Result("measure", {}, RUN | {"seed": 2}).save(tmp_path, overwrite=True)
    assert not (tmp_path / "figures").exists()
    (tmp_path / "figures").write_text("mine")
    with pytest.raises(InputError, match="holds figures, which"):
        result(PLOTS[0]).save(tmp_path, overwrite=True, figures="png")
    with pytest.raises(InputError, match="Choose from: svg, pdf, png"):
        result().save(tmp_path, figures="jpg")


def test_the_command_line_writes_figures(tmp_path):
    ideomotor.simulate("ddm", 2, 60, out=tmp_path / "study.csv")
    line = ["measure", "two-choice", "study.csv", "--out", "out", "--workers", 1]
    done = command(*line, "--figures", "pdf", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    names = load(tmp_path / "out").figures
    assert names and files(tmp_path / "out") == sorted(f"{name}.pdf" for name in names)


def test_format_1_says_why_it_has_no_figures(tmp_path):
    old = load(Path(__file__).parent / "format-1")
    assert not old.figures and "format 1" in repr(old.figures)
    for attempt in (lambda: old.figures["any"], lambda: old.save(tmp_path, figures="pdf")):
        with pytest.raises(InputError, match="Run its command again"):
            attempt()
    assert load(old.save(tmp_path).path).run["format_version"] == 1
