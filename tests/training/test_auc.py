"""`eval.auc`, which ranks a run by the area under its learning curve."""

import csv
from collections import defaultdict
from statistics import fmean

import pytest

from curiosity_bench import api
from curiosity_bench.errors import UsageError
from curiosity_bench.experiment.rescore import rescore
from curiosity_bench.leaderboard.board import gather
from curiosity_bench.leaderboard.curves import curve_of
from curiosity_bench.runs.records import read_result
from curiosity_bench.training.session import Record

SEA = {"env": "deep_sea", "env.size": 2, "reward": "none", "budget": "smoke"}
AREA = {"eval.auc": True, "eval.video_steps": 0}


def test_each_tenth_of_training_counts_alike_however_many_episodes_end_in_it():
    record, lost, won = Record({}), {"success": 0.0}, {"success": 1.0}
    assert record.auc("success") is None
    record.take_in([won], 0.05)
    record.take_in([lost] * 3, 0.1)  # the first tenth has 1 in 4
    record.take_in([], 0.15)  # and the second is left out
    record.take_in([lost, {"length": 3}], 0.21)
    record.take_in([won] * 100, 1.0)
    assert record.auc("success") == pytest.approx((0.25 + 0 + 1) / 3)


def test_the_area_ranks_a_run_and_changes_nothing_else(tmp_path):
    settings = SEA | {"train.steps": 3200, "eval.video_steps": 0, "out": str(tmp_path)}
    plain, ranked = (api.run(settings | more).folder for more in ({}, AREA))
    before, after = read_result(plain), read_result(ranked)
    assert (before["primary_metric"], after["primary_metric"]) == ("success", "success_auc")
    area = after["metrics"].pop("success_auc")
    assert all(before[key] == after[key] for key in ("metrics", "policy_sha256"))

    tenths = defaultdict(list)  # as many episodes end in each of the 20 updates
    with (ranked / "metrics.csv").open() as file:
        for number, update in enumerate(csv.DictReader(file)):
            tenths[number // 2].append(float(update["episode/success"]))
    assert len(tenths) == 10
    assert area == pytest.approx(fmean(map(fmean, tenths.values())))
    assert area != after["metrics"]["success"]

    rows = {table.metric: row for table, row in gather([tmp_path]).ranked}
    assert rows.keys() == {"success", "success_auc"}
    assert rows["success_auc"].normalised == area
    assert curve_of(rows["success_auc"]).metric == "success"


def test_a_script_that_never_trains_keeps_its_held_out_score(tmp_path):
    mazes = {"env": "mazes", "agent": "random", "budget": "smoke", "out": str(tmp_path)}
    metrics = read_result(api.run(mazes | AREA).folder)["metrics"]
    assert metrics["coverage_auc"] == metrics["coverage"] > 0


def test_it_is_refused_where_there_is_no_curve(tmp_path):
    with pytest.raises(UsageError, match="training takes no completeness_256"):
        api.run(AREA, env="houses", reward="none", budget="smoke", out=str(tmp_path))
    assert not any(tmp_path.iterdir())
    run = api.run(SEA | AREA, out=str(tmp_path))
    with pytest.raises(UsageError, match="give it to `run`"):
        rescore(str(run.folder), {"eval.auc": "true"})
