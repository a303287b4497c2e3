"""`study all`, against figures from an independent integration of both models."""

import json
import re
import subprocess
import sys

import pytest

from swinglab.snakeboard.studies.thesis.catalogue import STUDIES

# Each figure as (jamieson2012, exact). It is met to its last digit.
CONVERGED = {
    "timestep.x": ("0.96094", "10.9231"),
    "amplitude.x_10s": ("0.696", "4.91"),
    "amplitude.platforms_10s": ("0.54", "0.27"),
    "amplitude.x_30s": ("5.798", "27.79"),
    "amplitude.platforms_30s": ("0.50", "0.16"),
    "amplitude.x_70s": ("25.38", "98.62"),
    "amplitude.platforms_70s": ("0.37", "0.11"),
    "amplitude.x_120s": ("60.25", "223.51"),
    "amplitude.platforms_120s": ("0.29", "0.08"),
    "planner.frequency": ("1.555792", "0.543953"),
    "stable.platforms_1": ("0.54", "0.502"),
    "stable.platforms_2": ("0.434", "0.263"),
    "stable.platforms_3": ("0.35", "0.227"),
    "braking.final_speed_2": ("0.0061", "-0.0757"),
}
MODELS = ("jamieson2012", "exact")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("thesis")


@pytest.fixture(scope="module")
def result(folder):
    line = ["snakeboard", "study", "all", "--out", folder, "--json"]
    return json.loads(subprocess.check_output([sys.executable, "-m", "swinglab", *line]))


def finding(result, name):
    study, key = name.split(".")
    return result["studies"][study][key]


@pytest.mark.parametrize("name", CONVERGED)
def test_a_figure_is_met_to_its_last_digit(result, name):
    for model, text in zip(MODELS, CONVERGED[name], strict=True):
        assert f"{finding(result, name)[model]:.{len(text.partition('.')[2])}f}" == text


@pytest.mark.parametrize("model", MODELS)
def test_all_twelve_directions_are_as_printed(result, model):
    studies = ("direction", "rotation", "parking")
    rows = [finding(result, f"{study}.direction_{n}") for study in studies for n in (1, 2, 3, 4)]
    assert [row[model] for row in rows] == [row["printed"] for row in rows]


def test_peaks_and_bifurcations_are_found(result):
    peak, phases = (finding(result, n) for n in ("frequency.first_peak", "bifurcation.rotor_phase"))
    assert 2.2 <= peak["jamieson2012"] <= 2.35
    assert peak["exact"] == 0.2
    assert phases["jamieson2012"] == pytest.approx([1.585], abs=0.005)
    assert phases["exact"] == pytest.approx([0.95, 1.585], abs=0.01)
    assert abs(finding(result, "planner.final_speed")["exact"]) > 0.01


def test_the_report_has_every_plot_and_owns_up_to_what_it_missed(result, folder):
    report = (folder / "report.md").read_text()
    plots = re.findall(r"\]\((\w+)\.png\)", report)
    assert plots == list(STUDIES)
    assert all((folder / f"{name}.png").stat().st_size > 10_000 for name in plots)
    missed = {"stable.platforms_2", "stable.platforms_3", "braking.final_speed_2"}
    assert missed <= set(result["not_reproduced"])
    assert "printed 0.0135, found 0.006" in report
    assert "Table 4 repeats Table 3" in report


def test_one_study_runs_under_one_model(command):
    _, result, _ = command("snakeboard study timestep --model exact")
    assert result["studies"]["timestep"]["x"].keys() == {"label", "printed", "exact", "reproduced"}
    status, _, err = command("snakeboard study parkin")
    assert (status, "'parking'" in err) == (2, True)
