"""Runs stored in format 1 must go on working. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from curiosity_bench.cli.main import main
from curiosity_bench.records import leaves, read_config

STORED = Path(__file__).parents[1] / "data/format_1"


@pytest.fixture
def stored(tmp_path):
    """The finished run, the interrupted one, and arguments that spell out the first's settings,
    since defaults may change."""
    runs = shutil.copytree(STORED, tmp_path / "runs")
    finished, interrupted = sorted(runs.iterdir())
    arguments = [
        f"{key.removesuffix('.name')}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in leaves(read_config(finished))
        if not key.endswith("._target_")
    ]
    return finished, interrupted, ["run", *arguments, f"out={runs}"]


def test_a_finished_run_is_found_by_its_settings(stored, capsys):
    finished, _, arguments = stored
    assert main(arguments) == 0
    printed = capsys.readouterr()
    assert "already finished" in printed.err
    assert printed.out.splitlines()[-1] == str(finished)


def test_a_finished_run_gives_its_scores_again(stored):
    finished, _, _ = stored
    assert main(["eval", str(finished), "eval.video_steps=0"]) == 0
    paths = finished / "result.json", *finished.glob("eval/*/result.json")
    then, now = (json.loads(path.read_text()) for path in paths)
    assert now["policy_sha256"] == then["policy_sha256"]
    assert now["metrics"] == pytest.approx(then["metrics"], rel=0.02)


def test_an_interrupted_run_resumes(stored):
    _, interrupted, arguments = stored
    assert main([*arguments, "seed=1"]) == 0
    result = json.loads((interrupted / "result.json").read_text())
    assert (result["resumes"], result["steps"]) == (1, 64)
