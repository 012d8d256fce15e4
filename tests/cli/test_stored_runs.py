"""Runs that releases stored must go on working. Never regenerate these files.

`format_1` is from the first release, with the curve that version 0.5.0 gave its interrupted run in
`format_1_resumed.csv`. `release_0.5.0` has each of two runs both interrupted and finished,
one that was interrupted in `room.glb`, and a user's reward.
"""

import csv
import json
import shutil
from pathlib import Path

import pytest
import torch

from curiosity_bench import api
from curiosity_bench.cli.main import main
from curiosity_bench.experiment.plan import plan_run
from curiosity_bench.experiment.plugins.settings import own_keys
from curiosity_bench.rewards.rnd import Rnd
from curiosity_bench.runs.migrations import NEUTRAL
from curiosity_bench.runs.records import read_config, read_result
from curiosity_bench.runs.settings import leaves

DATA = Path(__file__).parents[1] / "data"
RELEASE = DATA / "release_0.5.0"


def copy_of(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "runs" / stored.name)


def in_release(state, env):
    (folder,) = (RELEASE / state).glob(f"{env}-*")
    return folder


def first_release(seed):
    (folder,) = (DATA / "format_1").glob(f"*-seed{seed}")
    return folder


def command_of(folder):
    """It spells out every setting, since defaults may change."""
    arguments = [
        f"{key.removesuffix('.name')}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in leaves(read_config(folder))
        if not key.endswith("._target_")
    ]
    return ["run", *arguments, f"out={folder.parent}"]


def assert_same_curve(path, expected_path):
    rows, expected = (
        list(csv.DictReader(each.read_text().splitlines())) for each in (path, expected_path)
    )
    assert len(rows) == len(expected)
    for name in expected[0].keys() - {"seconds"}:
        ours, theirs = ([float(row[name] or 0) for row in each] for each in (rows, expected))
        assert ours == pytest.approx(theirs, rel=2e-3, abs=2e-4), name


def weights_in(folder):
    saved = torch.load(folder / "checkpoint.pt", weights_only=True)["trainer"]
    return {part: saved[part] for part in ("agent", "reward")}


FINISHED = [first_release(0), in_release("finished", "maze"), in_release("finished", "houses")]


@pytest.mark.parametrize("stored", FINISHED, ids=["first", "maze", "houses"])
def test_a_finished_run_is_found_by_its_settings_and_gives_its_scores_again(
    stored, tmp_path, capsys
):
    folder = copy_of(stored, tmp_path)
    assert main(command_of(folder)) == 0
    printed = capsys.readouterr()
    assert "already finished" in printed.err
    assert printed.out.splitlines()[-1] == str(folder)

    assert main(["eval", str(folder), "eval.video_steps=0"]) == 0
    then, now = map(read_result, (folder, *folder.glob("eval/*")))
    assert now["policy_sha256"] == then["policy_sha256"]
    held_out = {name: then["metrics"][name] for name in now["metrics"]}
    assert now["metrics"] == pytest.approx(held_out, rel=0.02)


@pytest.mark.usefixtures("short_flights")
@pytest.mark.parametrize("verb", ["run", "resume"])
def test_the_first_releases_interrupted_run_carries_on_from_its_state(verb, tmp_path):
    folder = copy_of(first_release(1), tmp_path)
    assert main(command_of(folder) if verb == "run" else [verb, str(folder)]) == 0
    assert (read_result(folder)["resumes"], read_result(folder)["steps"]) == (1, 64)
    assert_same_curve(folder / "metrics.csv", DATA / "format_1_resumed.csv")


@pytest.mark.usefixtures("short_flights")
@pytest.mark.parametrize("env", ["maze", "houses"])
def test_an_interrupted_run_ends_as_its_unbroken_twin_did(env, tmp_path):
    folder, twin = copy_of(in_release("interrupted", env), tmp_path), in_release("finished", env)
    assert main(["resume", str(folder)]) == 0
    assert (read_result(folder)["resumes"], read_result(folder)["hash"]) == (
        1,
        read_result(twin)["hash"],
    )
    assert_same_curve(folder / "metrics.csv", twin / "metrics.csv")
    ours, theirs = weights_in(folder), weights_in(twin)
    torch.testing.assert_close(ours["agent"], theirs["agent"], rtol=0, atol=2e-4)
    assert ours["reward"].keys() == theirs["reward"].keys()


@pytest.mark.usefixtures("short_flights")
def test_a_run_in_a_scene_file_goes_on_with_todays_readers(tmp_path, capsys):
    folder = copy_of(in_release("interrupted", "scenes"), tmp_path)
    assert main(["resume", str(folder), f"env.root={RELEASE / 'room.glb'}"]) == 0
    assert "earlier version's scene readers" in capsys.readouterr().err
    result = read_result(folder)
    assert (result["resumes"], result["steps"], result["scenes_version"]) == (1, 96, 2)
    assert result["hash"] in folder.name
    assert not result["resume_exact"]


def test_a_splat_run_is_found_by_a_command_that_never_named_todays_limits(tmp_path, capsys):
    folder = copy_of(first_release(0), tmp_path)
    command = command_of(folder)
    assert not any("slow_after" in word for word in command)
    assert main(command) == 0
    assert "keeps that version's reward.splats.slow_after=null" in capsys.readouterr().err
    assert list(folder.parent.iterdir()) == [folder]


def test_a_plugin_keeps_its_hash_when_a_new_setting_of_ours_has_the_name_of_its_own():
    reward = f"{RELEASE / 'namesake.py'}:Namesake"
    plan = plan_run({"env": "maze", "reward": reward, "budget": "smoke"})
    assert plan.digest == "01cdb2c654f3"  # as release 0.5.0 named its folder


def test_a_plugins_hash_as_a_part_outlives_a_new_setting_of_that_name_too(monkeypatch):
    arguments = {"env": "maze", "reward": f"{RELEASE / 'namesake.py'}:Namesake+count"}
    today = plan_run(arguments).digest
    monkeypatch.delitem(NEUTRAL, "reward.adam_epsilon")
    assert plan_run(arguments).digest == today


def test_a_setting_that_a_plugin_inherits_from_us_is_not_its_own():
    class Mine(Rnd):
        def __init__(self, specs, seed, *, predictor_epochs=1, adam_epsilon=1e-8, **others): ...

    assert own_keys("reward", Mine) == {"reward.adam_epsilon"}


def test_stored_runs_rank(tmp_path):
    board = api.leaderboard(DATA / "format_1", RELEASE / "finished", out=tmp_path)
    scores = [(r := read_result(folder))["metrics"][r["primary_metric"]] for folder in FINISHED]
    assert sorted(float(row["iqm"]) for row in board.rows) == pytest.approx(
        sorted(scores), abs=1e-3
    )
