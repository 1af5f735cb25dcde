"""The suite's own machinery. Its figures take hours and public data, and are not run here."""

import importlib
import json

import pytest

from support import ROOT


@pytest.fixture
def benchmarks(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.setenv("MUXCAM_DATA", str(tmp_path / "nothing"))
    return importlib.import_module("benchmarks.__main__")


def test_the_page_shows_the_saved_results_of_every_table_and_none_misses_its_limit(benchmarks):
    page, suite = benchmarks.page, benchmarks.suite
    text, names = page.PAGE.read_text("utf-8"), [table.name for topic in suite.TOPICS for table in suite.find(topic)]
    assert page.updated() == text
    assert sorted(match[2] for match in page.MARKED.finditer(text)) == sorted(names)
    assert sorted(file.stem for file in suite.RESULTS.iterdir()) == sorted(names)
    assert [miss for name in names for miss in suite.misses(suite.load(name))] == []


@pytest.mark.parametrize(("value", "status"), [(2.5, 0), (1.9, 1), (3.1, 1), (float("nan"), 1)])
def test_a_figure_beyond_its_limit_fails_the_run(benchmarks, monkeypatch, tmp_path, capsys, value, status):
    suite = benchmarks.suite

    def own():
        """One figure."""
        yield "row", suite.figure(value, 2, 3)

    monkeypatch.setattr("benchmarks.video.own", suite.table("Name", "Value")(own), raising=False)
    assert benchmarks.main(["video.own", "--results", str(tmp_path)]) == status
    assert ("MISSED" in capsys.readouterr().err) == bool(status)
    assert json.loads(next(tmp_path.glob("*.json")).read_text())["rows"][0][1][0]["low"] == 2


def test_missing_data_are_named(benchmarks, tmp_path, capsys):
    assert benchmarks.main(["reconstruction.spectra", "--results", str(tmp_path)]) == 2
    assert "jasperRidge2_R198.mat. Set MUXCAM_DATA" in capsys.readouterr().err
