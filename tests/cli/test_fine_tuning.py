"""`init_from`, and scoring a run on another task."""

import contextlib
import io
import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from curiosity_bench.cli.main import main
from curiosity_bench.contracts import UsageError
from curiosity_bench.envs.drone.protocols import PROTOCOLS
from curiosity_bench.experiment.config import compose
from curiosity_bench.experiment.stored import StoredRun
from tests.helpers import experiment

QUICK = (
    "budget=smoke train.steps=256 env.train_houses=2 eval.episodes=1 eval.video_steps=0 threads=1"
)


def finish(*arguments):
    """The folder that a command prints, and its result."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([*map(str, arguments)]) == 0
    folder = Path(printed.getvalue().splitlines()[-1])
    return folder, json.loads((folder / "result.json").read_text())


def run(out, settings, *more):
    return finish("run", *QUICK.split(), *settings.split(), *more, f"out={out}")


@pytest.fixture(scope="module", autouse=True)
def short_held_out_episodes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PROTOCOLS, "cpu", replace(PROTOCOLS["cpu"], horizons=(64,)))
        yield


@pytest.fixture(scope="module")
def explorer(tmp_path_factory):
    out = tmp_path_factory.mktemp("my runs, 1")
    return run(out, "agent=episodic agent.window=5 reward=count env.frame_size=40")


@pytest.fixture(scope="module")
def picker(explorer, tmp_path_factory):
    settings = "env.task=apples env.apples=2 env.train_houses=3"
    return run(tmp_path_factory.mktemp("runs"), settings, f"init_from={explorer[0]}")


def test_a_run_starts_with_its_origins_agent_camera_and_weights(explorer, tmp_path):
    folder, result = run(tmp_path, "env.task=image_goal train.steps=0", f"init_from={explorer[0]}")
    ours, theirs = (
        torch.load(x / "checkpoint.pt")["trainer"]["agent"] for x in (folder, explorer[0])
    )
    assert not ours.pop("goal_match.weight").any()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    assert StoredRun(folder).config["agent"]["window"] == 5
    assert result["scenes"]["train"] == explorer[1]["scenes"]["train"]
    _, zero_shot = finish("eval", explorer[0], "env.task=image_goal")
    assert zero_shot["metrics"] == result["metrics"]
    assert (zero_shot["task"], zero_shot["trained_for"]) == ("image_goal", "explore")


def test_fine_tuning_learns_from_the_task_and_records_where_it_began(explorer, picker):
    (folder, result), parent = picker, explorer[1]
    assert (result["reward"], result["primary_metric"], result["apples"]) == ("none", "apples", 2)
    weights = {"extrinsic_weight": 1, "intrinsic_weight": 0, "anchor_weight": 0.1}
    assert StoredRun(folder).config["train"].items() >= weights.items()
    assert result["policy_sha256"] != parent["policy_sha256"]
    for name in ("reward", "privileged", "steps", "hash", "policy_sha256"):
        assert result["init_from"][name] == parent[name]
    assert len(result["scenes"]["train"]) == 2
    assert finish(*shlex.split(result["command"])[3:], f"out={folder.parent}") == picker


def test_the_hash_follows_the_origins_weights_and_eval_outlives_the_origin(
    explorer, picker, tmp_path, capsys
):
    settings = "env.task=apples env.apples=2 env.train_houses=3"
    moved = shutil.copytree(explorer[0], tmp_path / "moved")
    folder, result = run(tmp_path, settings, f"init_from={moved}")
    assert (result["hash"], result["metrics"]) == (picker[1]["hash"], picker[1]["metrics"])
    shutil.rmtree(moved)
    assert main(["eval", str(folder)]) == 0
    assert "These scores equal the run's own" in capsys.readouterr().err
    assert run(tmp_path, settings, f"init_from={folder}")[1]["hash"] != result["hash"]


def test_eval_changes_the_count_the_task_or_the_linear_read(picker):
    changes = "env.apples=5", "env.task=image_goal", "agent.linear_read=false"
    five, goal, blind = (finish("eval", picker[0], change)[1] for change in changes)
    assert (five["apples"], goal["task"], blind["apples"]) == (5, "image_goal", 2)
    assert len({result["hash"] for result in (five, goal, blind, picker[1])}) == 4
    assert five["init_from"] == picker[1]["init_from"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("agent=gru", "actor.weight is [4, 80], not [4, 256]"),
        ("agent.layers=3", "blocks.2.norm.weight is missing"),
        ("agent=window env.frame_size=40", "memories.0.norm.weight has no place"),
        ("agent.width=64", "frames.positions is [4, 80], not [4, 64]"),
        ("env.frame_size=32", "frames.from_pixels is [4, 512, 80], not [4, 288, 80]"),
        ("agent=bump", "scripted"),
        ("init_from=.", "not a run folder"),
    ],
)
def test_weights_that_do_not_fit_are_refused_by_name(explorer, tmp_path, capsys, settings, message):
    arguments = [*QUICK.split(), f"init_from={explorer[0]}", *settings.split(), f"out={tmp_path}"]
    assert main(["run", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_weights_trained_beside_another_frozen_model_are_refused(explorer):
    agent = experiment("agent=episodic", "env.frame_size=40").agent
    StoredRun(explorer[0]).load_weights(agent)
    agent.pretrained_sha256 = "of a model that the run never used"
    with pytest.raises(UsageError, match="other pretrained weights"):
        StoredRun(explorer[0]).load_weights(agent)


@pytest.mark.parametrize("settings", [{}, {"init_from": "explorer", "budget": "paper"}])
def test_there_is_no_anchor_from_scratch_or_at_the_papers_budget(settings):
    assert compose({"env.task": "apples"} | settings)["train"]["anchor_weight"] == 0
