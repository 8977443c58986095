"""The report and its figures, down to what a browser makes of the page."""

import csv
import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import rmtdist
from rmtdist import Moments
from rmtdist.analysis import compare, compare_samples, plots, report
from rmtdist.analysis.reporting import markup
from rmtdist.errors import InputError
from rmtdist.laws import MarchenkoPastur

AWKWARD = ["<img src=x onerror=alert(1)>", r"$\frac{$ | *b* [a](b)", "=1+1"]

# A frame around the report that writes down what the browser has laid out.
PROBE = """<iframe src="index.html" width="420" onload="
const page = this.contentDocument, all = (css) => [...page.querySelectorAll(css)];
document.body.textContent = JSON.stringify({
  images: all('img').map((image) => image.naturalWidth),
  formulas: all('svg.math').map((svg) => svg.getBoundingClientRect().height),
  cells: all('td').map((cell) => cell.textContent),
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
})"></iframe>"""


@pytest.fixture(scope="module")
def awkward(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    grid = {"n": [2, 8], "label": AWKWARD}
    rmtdist.run(lab.means, grid, realizations=300, store=folder / "results", executor="serial")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lab.means, "theories", lab.means.theories[:1])
        return report(folder / "results", folder / "report").parent


@pytest.fixture
def ax():
    return Figure().subplots()


def small_report(out, name="x", **options):
    return report(pd.DataFrame({name: np.arange(30.0)}), out, **options)


def test_the_page_is_whole_and_needs_no_network(awkward):
    page = (awkward / "index.html").read_text()
    assert page.index("What matches") < page.index("Judgment") < page.index("Provenance")
    assert "could not be drawn" not in page and f"numpy {np.__version__}" in page
    links = set(re.findall(r'(?:src|href)="([^"#]+)"', page)) - {"data:,"}
    links |= set(re.findall(r"(?<!\\)\]\(([^)]+)\)", (awkward / "report.md").read_text()))
    assert len(links) > 3 and all((awkward / link).is_file() for link in links)


def test_values_stay_text_in_markdown_and_csv(awkward):
    text = (awkward / "report.md").read_text()
    assert "<img" not in text and "<b>" not in text and r"$\mathcal{N}(0, 1/n)$" in text
    assert r"\$\\frac{\$ \| \*b\* \[a\](b)" in text
    with (awkward / "comparison.csv").open() as file:
        assert {row["label"] for row in csv.DictReader(file)} == {*AWKWARD[:2], "'=1+1"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_chromium(awkward, tmp_path):
    folder = shutil.copytree(awkward, tmp_path / "report")
    (folder / "probe.html").write_text(PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --allow-file-access-from-files"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command.append((folder / "probe.html").as_uri())
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert len(seen["images"]) == len(list(folder.glob("figures/*.png")))
    assert min(seen["images"]) > 500
    assert len(seen["formulas"]) == 2 and min(seen["formulas"]) > 5
    assert set(AWKWARD) <= set(seen["cells"]) and seen["overflow"] <= 0


def test_an_experiments_own_figures_and_the_warnings(store, tmp_path, capsys):
    page = report(store, tmp_path, experiment="mixed").read_text()
    assert "2 points and 8 rows" in page and "Unsuited" not in page
    assert page.count("could not be drawn") == 1 and "Faulty" in capsys.readouterr().err
    assert page.index("Non-finite values in gap") < page.index("<section")


def test_vectors_get_profiles_and_convergence(store, tmp_path):
    page = report(store / "biased", tmp_path).read_text()
    assert "could not be drawn" not in page and "n is small" in page
    for title in ("entries: convergence", "entries by index at n=4 (worst)", "noise against pool"):
        assert title in page


def test_five_hundred_points_make_a_short_page_that_shows_the_worst(tmp_path):
    a, b = np.repeat(np.indices((20, 25)).reshape(2, -1), 40, axis=1)
    x = np.random.default_rng(0).standard_normal(len(a)) + 3 * ((a == 13) & (b == 7))
    frame = pd.DataFrame({"a": a, "b": b, "x": x})
    page = report(frame, tmp_path, by=["a", "b"], theories={"x": Moments(0, 1, True)}).read_text()
    assert "Rejected at 1 of 500 points" in page and "at a=13, b=7 (worst)" in page
    assert page.count("<tr>") < 40 and page.count("<img") < 6 and "<td>13</td><td>7</td>" in page
    assert len(pd.read_csv(tmp_path / "comparison.csv")) == 500


def test_a_new_report_replaces_only_what_the_last_one_wrote(tmp_path):
    small_report(tmp_path, formats=["pdf", "svg"])
    figures = tmp_path / "figures"
    assert sorted(path.suffix for path in figures.iterdir()) == [".pdf", ".png", ".svg"]
    (figures / "mine.png").write_text("mine")
    small_report(tmp_path, "../y")
    assert sorted(path.name for path in figures.iterdir()) == ["data-y.png", "mine.png"]
    (tmp_path / "report.md").write_text("my edits")
    with pytest.raises(InputError, match=r"report\.md was edited"):
        small_report(tmp_path)
    assert (tmp_path / "report.md").read_text() == "my edits"
    small_report(tmp_path, force=True)
    assert "What matches" in (tmp_path / "report.md").read_text()
    with pytest.raises(InputError, match="no figure format 'gif'"):
        small_report(tmp_path, formats="gif")


def test_a_formula_that_cannot_be_set_is_shown_as_written():
    assert markup.html_with_math(r"a < $\nosuch{<}$") == r"a &lt; <code>$\nosuch{&lt;}$</code>"


def test_a_histogram_and_its_density_have_the_mass_outside_the_atom(ax):
    data = np.random.default_rng(0).standard_normal((30, 20, 80))
    eigenvalues = np.linalg.eigvalsh(data.transpose(0, 2, 1) @ data / 20)
    plots.histogram(compare_samples(eigenvalues, MarchenkoPastur(np.ones(80), 20), pooled=True), ax)
    heights, edges, _ = ax.patches[0].get_data()
    x, density = ax.lines[-1].get_data()
    assert heights @ np.diff(edges) == pytest.approx(0.25, abs=0.002)
    assert np.trapezoid(density, x) == pytest.approx(0.25, abs=0.002)
    assert "atom at 0: 0.75 (theory 0.75)" in ax.get_legend_handles_labels()[1]


@pytest.mark.parametrize(("view", "peak"), [("raw", 0), ("matched", 5), ("standardized", 0)])
def test_overlays_move_the_theory(view, peak, ax):
    values = 5 + 2 * stats.zscore(np.random.default_rng(0).standard_normal(500), ddof=1)
    x, density = (
        plots.histogram(compare_samples(values, stats.norm), ax, view=view).lines[0].get_data()
    )
    assert x[density.argmax()] == pytest.approx(peak, abs=0.02)
    assert density.max() == pytest.approx(stats.norm.pdf(0) / (2 if peak else 1), rel=1e-3)


def test_qq_and_scatter_put_the_theory_on_the_x_axis(ax):
    x = np.random.default_rng(0).random(50)
    dots = plots.qq(compare_samples(x, stats.uniform(0, 10)), ax).lines[-1]
    np.testing.assert_allclose(dots.get_data(), [(np.arange(50) + 0.5) / 5, np.sort(x)])
    ax.clear()
    dots = plots.paired_scatter(compare_samples(x, 3 * x, paired=True), ax).lines[0]
    np.testing.assert_allclose(dots.get_data(), [3 * x, x])


def test_the_heatmap_is_ks_over_its_floor(awkward, ax):
    table = compare(awkward.parent / "results").query("theory == 'true'")
    cells = plots.ks_heatmap(table, ax, x="label", y="n").collections[0].get_array()
    expected = table.assign(ratio=table.ks / table.ks_floor).pivot(index="n", columns="label")
    np.testing.assert_allclose(cells, expected["ratio"])


def test_plots_refuse_rows_that_they_would_mix(table, ax):
    with pytest.raises(InputError, match="more than one n"):
        plots.profile(table, ax)
    with pytest.raises(InputError, match="more than one experiment"):
        plots.ks_heatmap(table, ax)
