"""Suites with tasks, and `tune`. Their jobs run in this process, to save starting workers."""

import contextlib
import csv
import functools
import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from curiosity_bench import api
from curiosity_bench.cli.main import main
from curiosity_bench.experiment.catalogue import options
from curiosity_bench.experiment.config import compose
from curiosity_bench.leaderboard.publish import publish
from curiosity_bench.sweeps import schedule, suite, worker
from curiosity_bench.sweeps.core import core_entries
from curiosity_bench.sweeps.search_space import search_space

MINE = """
import torch
from curiosity_bench.contracts import Reward

class Mine(Reward):
    search_space = {"favourite": [0, 1], "size": (0.1, 10.0)}

    def __init__(self, specs, seed, favourite: int = 0, size: float = 1.0):
        super().__init__(specs, seed)
        self.favourite, self.size = favourite, size

    def score(self, rollout, state):
        return self.size * (rollout.actions == self.favourite), state
"""


def sea(layout, **more):
    settings = f"env=deep_sea env.size=2 env.layout={layout} train.steps=1280"
    return {"family": "vector", "settings": settings, "floor": 0.25, "ceiling": 1} | more


TWO_FAMILIES = {"seeds": [100], "tasks": {"a": sea(4), "b": sea(5, family="pixels")}}


class Inline(contextlib.nullcontext):
    def answers(self, requests):
        return enumerate(map(worker.carry_out, requests))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(schedule, "_engine", lambda *_: Inline())
    Path("mine.py").write_text(MINE)
    write_suite()


def write_suite(**changes):
    contents = {
        "settings": "budget=smoke eval.episodes=1 eval.video_steps=0 train.intrinsic_weight=9",
        "seeds": [1, 2],
        "tasks": {"sea": sea(0, noise="env.noise=on_demand")},
        "tuning": {"seeds": [100], "tasks": {"sea": sea(4)}},
        "rows": ["reward=none"],
    }
    Path("ours.yaml").write_text(yaml.safe_dump(contents | changes))


def tune(*words, trials=2):
    return main(["tune", "reward=mine.py:Mine", "--suite=ours.yaml", f"--trials={trials}", *words])


def record():
    return json.loads(Path("runs/tuning/ours/Mine.json").read_text())


def results():
    return [json.loads(path.read_text()) for path in Path("runs").glob("*/result.json")]


def test_tuning_resumes_and_the_suite_takes_its_best(capsys):
    assert tune(trials=4) == 0
    first, times = record(), {x: x.stat().st_mtime_ns for x in Path("runs").glob("*/result.json")}
    assert tune(trials=5) == 0
    search = record()["families"]["vector"]
    assert search["trials"][:4] == first["families"]["vector"]["trials"]
    assert len(results()) == 5 and all(x.stat().st_mtime_ns == at for x, at in times.items())
    assert {(x["seed"], *x["scenes"]["train"]) for x in results()} == {(100, "deep_sea/2/4")}
    assert search["trials"][0]["settings"] == {
        **{"reward.stream.scaling": "centred", "reward.stream.gain": 0.1},
        **{"reward.stream.episodic": True, "reward.favourite": 0, "reward.size": 1.0},
    }
    defaults = (x for x in results() if "reward.size=1.0" in x["command"])
    assert search["first_hashes"] == [x["hash"] for x in defaults]
    scores = [trial["score"] for trial in search["trials"]]
    assert sorted(scores) == pytest.approx(
        sorted((x["metrics"]["success"] - 0.25) / 0.75 for x in results())
    )
    assert search["best"] == search["trials"][scores.index(max(scores))]["settings"]
    assert max(scores) > scores[0]

    board = api.suite("ours.yaml", reward="mine.py:Mine")
    assert [(row["reward"], row["trials"]) for row in board.overall] == [("mine.py:Mine", 5)]
    assert {row["marks"] for row in board.rows} == {"own reward; tuned in 5 trials"}
    assert "Not published, and so left out: none" in capsys.readouterr().err
    assert {x["reward"] for x in results()} == {"Mine"}

    Path("mine.py").write_text(MINE.replace("self.size *", "2 * self.size *"))
    assert api.suite("ours.yaml", reward="mine.py:Mine", seed=1).overall[0]["trials"] == 0
    assert "runs untuned" in capsys.readouterr().err


def test_a_suite_with_columns_is_tuned_too():
    columns = [sea(0)["settings"], sea(1)["settings"]]
    write_suite(tasks={}, steps=1280, columns=columns, seeds=[1])
    assert tune(trials=4) == 0
    search = record()["families"]["vector"]
    assert search["envs"] == ["deep_sea"] and search["best"] != search["trials"][0]["settings"]
    board = api.suite("ours.yaml", reward="mine.py:Mine")
    marks = [row["marks"] for row in board.rows if row["reward"] == "Mine"]
    assert marks == ["own reward; tuned in 4 trials"] * 2


def test_twelve_trials_take_every_choice_and_more_trials_extend_them(monkeypatch):
    # A stand-in for training pays the defaults' choices alone, which keeps the sampler on them.
    def paying_defaults(request):
        tried = request["overrides"]
        score = (tried["reward.size"] == "1.0") + (tried["reward.stream.episodic"] == "true")
        return {"folder": str(score)}

    def read(folder):
        return {"hash": "", "primary_metric": "x", "metrics": {"x": int(folder.name)}}

    monkeypatch.setattr(worker, "carry_out", paying_defaults)
    monkeypatch.setattr("curiosity_bench.sweeps.tune.read_result", read)
    sizes = [1.0, *(n + 0.0625 for n in range(1, 9))]
    Path("mine.py").write_text(MINE.replace("(0.1, 10.0)", str(sizes)))
    assert tune(trials=12) == 0
    trials = record()["families"]["vector"]["trials"]
    taken = {key: {x["settings"][key] for x in trials} for key in trials[0]["settings"]}
    assert taken["reward.size"] == set(sizes)
    assert taken["reward.stream.scaling"] == {"centred", "prioritised", "deviation", "return"}
    assert taken["reward.stream.episodic"] == {True, False}
    assert tune(trials=14) == 0
    assert record()["families"]["vector"]["trials"][:12] == trials


def test_a_setting_that_is_given_is_not_searched():
    assert tune("reward.size=3") == 0
    trials = record()["families"]["vector"]["trials"]
    assert [trial["settings"]["reward.size"] for trial in trials] == [3, 3]


@pytest.mark.parametrize(("answer", "status"), [({"has_diverged": True}, 0), ({}, 1)])
def test_a_trial_that_diverges_counts_and_a_crash_stops_the_search(monkeypatch, answer, status):
    def failing(request, real=worker.carry_out):
        is_default = request["overrides"]["reward.size"] == "1.0"
        return {"error": "it failed"} | answer if is_default else real(request)

    monkeypatch.setattr(worker, "carry_out", failing)
    assert tune() == status
    if status:
        assert not Path("runs/tuning").exists()
    else:
        search = record()["families"]["vector"]
        assert search["trials"][0]["score"] is None
        assert search["best"] == search["trials"][1]["settings"]


def test_a_new_reward_is_ranked_among_the_published_rows(monkeypatch):
    api.suite("ours.yaml", out="published")
    monkeypatch.setattr(suite, "published_runs", Path("published").absolute)
    board = api.suite("ours.yaml", reward="first_visit")
    assert {row["reward"] for row in board.overall} == {"first_visit", "none"}
    scores = sorted((x["metrics"]["success"] - 0.25) / 0.75 for x in results())
    with Path("runs/leaderboards/ours/overall.csv").open() as file:
        rows = {row["reward"]: row for row in csv.DictReader(file)}
    assert list(rows["none"])[:4] == ["reward", "score", "ci_low", "ci_high"]
    assert len(scores) == 4
    assert float(rows["first_visit"]["score"]) == pytest.approx(sum(scores[1:3]) / 2)
    assert "first_visit" in str(board) and "Overall" in board.page.read_text()


def test_one_request_finds_whichever_seeds_of_a_published_row_there_are(monkeypatch, capsys):
    write_suite(tasks={"sea": sea(0)})
    api.suite("ours.yaml", out="published", seed=2)
    monkeypatch.setattr(suite, "published_runs", Path("published").absolute)
    asked = []

    def noting(request, real=worker.carry_out):
        asked.append((request["overrides"]["reward"], request["look_up"]))
        return real(request)

    monkeypatch.setattr(worker, "carry_out", noting)
    capsys.readouterr()
    board = api.suite("ours.yaml", reward="first_visit")
    assert asked == [("first_visit", []), ("first_visit", []), ("none", ["1", "2"])]
    assert board.notes == ["No overall score: none lacks 1 of its 2 runs."]
    assert {row["reward"]: row["seeds"] for row in board.rows} == {"first_visit": 2, "none": 1}
    said = capsys.readouterr().err
    assert "2 runs, " in said and "[2/2] done" in said and "reward=none" not in said


def test_a_control_is_not_published_because_another_row_shares_one_of_its_tasks(capsys):
    tasks = {"a": sea(0, control="reward=count"), "b": sea(1, control="reward=none")}
    write_suite(tasks=tasks, seeds=[1], rows=["reward=count"])
    board = api.suite("ours.yaml", reward="count")
    assert [row["reward"] for row in board.overall] == ["count"] and not board.notes
    assert "left out: privileged control." in capsys.readouterr().err


def test_a_method_that_lacks_a_run_has_no_overall_score(monkeypatch, capsys):
    def failing(request, real=worker.carry_out):
        return {"error": "it failed"} if request["overrides"]["seed"] == "2" else real(request)

    monkeypatch.setattr(worker, "carry_out", failing)
    assert main(["suite", "ours.yaml"]) == 1
    assert not Path("runs/leaderboards/ours/overall.csv").exists()
    assert "none lacks 2 of its 4" in Path("runs/leaderboards/ours/leaderboard.md").read_text()


@pytest.mark.parametrize(
    ("words", "changes", "message"),
    [
        (["seed=1"], {}, "tune cannot set seed"),
        (["train.epochs=9"], {}, "tune cannot set train.epochs"),
        (["--trials=0"], {}, "from 1 to 1,000"),
        (["--suite=quick"], {}, "has no tuning seeds"),
        ([], {"seeds": [100]}, "cannot be a tuning seed too"),
        ([], {"tasks": {"sea": sea(0, ceiling=0)}}, "above the floor"),
        ([], {"tasks": {"sea": sea(0, family="pixels")}}, "same families"),
        ([], {"columns": ["env=maze"]}, "cannot go with columns"),
        ([], {"tasks": {}, "steps": 1, "tuning": TWO_FAMILIES}, "need one family"),
    ],
)
def test_mistakes_are_named(words, changes, message, capsys):
    write_suite(**changes)
    assert tune(*words) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ('{"colour": [1]}', "not a setting"),
        ('{"size": (0, 1.0)}', "cannot search"),
        ('{"favourite": (1, 4)}', "cannot search"),
        ('["size"]', "must be a dict"),
    ],
)
def test_a_bad_search_space_is_named(space, message, capsys):
    Path("mine.py").write_text(MINE.replace('{"favourite": [0, 1], "size": (0.1, 10.0)}', space))
    assert tune() == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("reward", [*options("reward"), "e3b+rnd"])
def test_every_reward_has_a_search_space_with_its_stream_and_rate(reward):
    config = compose({"reward": reward})
    space = search_space(config)
    assert {"reward.stream.scaling", "reward.stream.gain", "reward.stream.episodic"} <= space.keys()
    assert ("reward.learning_rate" in space) == ("learning_rate" in config["reward"])
    assert ("reward.e3b.ridge" in space) == ("+" in reward)


def test_a_suites_runs_get_the_same_overall_score_wherever_they_are_found():
    wanted = api.suite("ours.yaml", reward="first_visit", fresh=True).overall
    api.suite("ours.yaml", {"train.epochs": 1}, seed=1)  # with other PPO settings
    api.suite("ours.yaml", seed=100)  # on a seed that is not reported

    def found():
        entries = functools.partial(core_entries, name="ours.yaml")
        return publish([Path("runs")], Path("board"), entries=entries)

    assert [list(row.values())[:11] for row in found().overall] == [
        list(row.values())[:11] for row in wanted
    ]
    assert list(wanted[0].items())[10] == ("seeds", 2)
    api.run(env="deep_sea", reward="none", budget="smoke", **{"eval.video_steps": 0})
    page = found().page.read_text()
    assert re.findall("This task (counts|is no part)", page) == ["counts", "is no part"]
    assert page.count("<small>in the overall score") == 2  # without noise and with it
    shutil.rmtree(next(Path("runs").glob("*first_visit*seed2")))
    assert [row["reward"] for row in found().overall] == ["none"]
    assert found().notes == ["No overall score: first_visit lacks 1 of its 4 runs."]
