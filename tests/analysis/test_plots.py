import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import polycrf
from polycrf.analysis import Distances, explain, plots, select
from polycrf.evaluation import ConfusionMatrix, pairwise_diversity
from polycrf.experiment import Experiment

# Mathematics, a name that legends skip, and a character that XML forbids.
ODD = ["$5_a$", r"$\frac$", "_x", "a\x01<b"]
DRAWN = ["$5_a$", r"$\frac$", "_x", r"a\x01<b"]
RANDOM = np.random.default_rng(0)
DISTANCES = Distances("Distance", tuple(ODD), 1 - np.eye(4))
DIVERSITY = pairwise_diversity(np.zeros(50, int), RANDOM.integers(2, size=(4, 50)))


def drawn_text(figure, path):
    plots.save(figure, path)
    return [text.text for text in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize(
    "draw",
    [
        lambda _: plots.dendrogram(DISTANCES),
        lambda _: plots.similarity_matrix(DISTANCES),
        lambda _: plots.similarity_matrices(dict.fromkeys(ODD, DISTANCES)),
        lambda _: plots.confusion_matrix(ConfusionMatrix(tuple(ODD), np.eye(4, dtype=int))),
        lambda _: plots.pool_weights(dict.fromkeys(ODD, 0.25)),
        lambda _: plots.growth_curves(dict.fromkeys(ODD, plots.Series([1, 2], [[0.5, 0.6]]))),
        lambda _: plots.kappa_plot(dict.fromkeys(ODD, DIVERSITY)),
        lambda tagger: plots.factor_graph(explain(tagger, polycrf.Corpus.from_sentences([ODD]))),
    ],
)
def test_names_are_drawn_as_typed(draw, tagger, tmp_path):
    assert set(DRAWN) <= set(drawn_text(draw(tagger), tmp_path / "plot.svg"))


def test_growth_shows_the_mean_the_spread_and_the_mean_member():
    series = plots.Series([1, 2], [[0.5, 0.8], [0.7, 0.8], [0.6, 0.8]], 0.55)
    axes = plots.growth_curves({"bags": series}).axes[0]
    assert axes.lines[0].get_ydata() == pytest.approx([60, 80])
    assert axes.lines[1].get_ydata() == pytest.approx([55, 55])
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1].round()) == {50, 70, 80}


def test_the_selection_curve_has_each_step(planted):
    found = select(planted.train, planted.dev, features=planted.features)
    axes = plots.selection_curve(found).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == [s.name for s in found.steps]
    assert axes.lines[0].get_xdata() == pytest.approx([100 * s.score for s in found.steps])


def test_no_text_of_a_factor_graph_overlaps_or_leaves_the_page(tagger):
    figure = plots.factor_graph(explain(tagger, f"{'W' * 90} asked Maria at {'M' * 60} today."))
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


@pytest.mark.parametrize(
    ("options", "name", "opening"),
    [
        ("--sentence 2 --data", "a.pdf", b"%PDF"),
        ("--show errors --data", "a.PNG", b"\x89PNG"),
        ("--show clusters --metric jaccard --data", "a.svg", b"<?xml"),
        ("--show weights --label O,B-PER", "a.svg", b"<?xml"),
    ],
)
def test_explain_draws(run, tagger, examples, tmp_path, options, name, opening):
    tagger.save(model := tmp_path / "model")
    data = [examples / "test.conll"] * options.endswith("--data")
    run("explain", *options.split(), *data, "--model", model, "--plot", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(opening)


def test_only_plots_need_the_extra(tagger, examples, tmp_path):
    tagger.save(model := tmp_path / "model")
    code = "import sys; sys.modules.update(matplotlib=None, scipy=None, sklearn=None)\n"
    code += "from polycrf.cli import main; main()"

    def without_extra(*arguments):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    select = "select", examples / "train.conll", "--features", "report", "--classes", "STEM,P3"
    assert without_extra(*select, "--method", "advanced").returncode == 0
    assert without_extra("explain", "Ask Maria", "--model", model).returncode == 0
    refused = without_extra(*select, "--plot", tmp_path / "a.png")
    assert "pip install 'polycrf[analysis]'" in refused.stderr
    assert (refused.returncode, refused.stdout) == (1, "")


def test_experiments_are_drawn_with_the_scores_of_their_reports(run, examples, tmp_path):
    options = "--features", "report", "--folds", 2, "--ensemble", "bagging", "--members", 3
    run("experiment", "run", examples / "train.conll", "-o", folder := tmp_path / "bags", *options)
    experiment = Experiment(folder)
    figure = plots.experiment_plot(experiment, votes=["majority", "marginals"], metric="entity_f1")
    majority, member, marginals = (line.get_ydata()[-1] / 100 for line in figure.axes[0].lines[:3])
    report = experiment.report("majority", members=True)
    assert majority == pytest.approx(report.spread("entity_f1").mean)
    assert member == pytest.approx(report.mean_member("entity_f1").mean)
    assert marginals == pytest.approx(experiment.report("marginals").spread("entity_f1").mean)
    assert len(plots.experiment_plot(experiment, "kappa").axes[0].collections[0].get_offsets()) == 6
    for kind in ("growth", "kappa", "confusion"):
        run("experiment", "plot", folder, "--kind", kind, "-o", path := tmp_path / f"{kind}.pdf")
        assert path.read_bytes().startswith(b"%PDF")
    assert ".png, .svg or .pdf" in run("experiment", "plot", folder, "-o", tmp_path / "a").stderr
