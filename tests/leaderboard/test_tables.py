import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from curiosity_bench.cli.main import main
from tests.leaderboard.folders import board_of, csv_of, edit_result, write_runs

DESIGN = "env,noise,reward,agent,budget,steps,metric,iqm,ci_low,ci_high,mean,seeds,"


def column(board, name):
    return [row[name] for row in board.rows]


def test_rows_are_ranked_with_their_figures(tmp_path):
    write_runs(tmp_path, [0, 1, 2, 4], reward="rnd")
    write_runs(tmp_path, [0, 0, 0, 0])
    write_runs(tmp_path, [3], reward="count", privileged={"reward": ["cell"], "agent": []})
    board = board_of(tmp_path)
    assert board.page.with_name("leaderboard.csv").read_text().startswith(DESIGN)
    count, rnd, _ = csv_of(board)
    assert rnd["beats_next"] == "0.875"
    assert (count["ci_low"], count["ci_high"], count["seeds"]) == ("", "", "1")
    assert (count["privileged"], count["missing_seeds"]) == ("cell", "1 2 3")
    assert (count["beats_next"], count["marks"]) == ("", "untuned")
    assert (rnd["iqm"], rnd["mean"], rnd["normalised"]) == ("1.5", "1.75", "0.375")
    assert (rnd["privileged"], rnd["missing_seeds"], rnd["marks"]) == ("", "", "")
    assert float(rnd["ci_low"]) < 1.5 < float(rnd["ci_high"])


def test_the_drone_is_normalised_from_random_to_frontier_only_when_both_ran(tmp_path):
    write_runs(tmp_path, [20], env="houses", reward="3dgs")
    write_runs(tmp_path, [10], env="houses", reward="none", agent="random")
    assert column(board_of(tmp_path), "normalised") == [None, None]
    write_runs(tmp_path, [50], env="houses", reward="none", agent="frontier")
    assert column(board_of(tmp_path), "normalised") == [1, 0.25, 0]


def test_a_score_that_rounds_to_zero_has_no_sign(tmp_path):
    write_runs(tmp_path, [-0.004, -0.002])
    write_runs(tmp_path, [-0.001, -0.001], noise="pixel")
    written = board_of(tmp_path).page.with_name("leaderboard.md").read_text()
    assert "0.00 (0.00 to 0.00)" in written and "-0.00" not in written


def test_the_share_kept_compares_a_method_with_itself(tmp_path):
    write_runs(tmp_path, [4, 4])
    write_runs(tmp_path, [1, 2], noise="pixel")
    write_runs(tmp_path, [1, 1], noise="pixel", settings={"reward.rate": 2})
    write_runs(tmp_path, [0.5], noise="pixel", reward="rnd")
    board = board_of(tmp_path)
    assert column(board, "noise_free_share") == [None, 0.375, None, None]
    assert board.rows[1]["noise_free_share_low"] == 0.25
    assert "| rnd + gru | not run | 0.50 |" in board.page.with_name("leaderboard.md").read_text()


def test_other_settings_make_other_rows_and_other_environments_other_tables(tmp_path):
    write_runs(tmp_path, [4], settings={"reward.rate": 1, "env.size": 1})
    write_runs(tmp_path, [3], settings={"reward.rate": 2, "env.size": 1}, first_seed=1)
    write_runs(tmp_path, [2], settings={"reward.rate": 2, "env.size": 2})
    write_runs(tmp_path, [1], settings={"reward.rate": 2, "env.size": 2}, budget="smoke")
    board = board_of(tmp_path)
    assert column(board, "seeds") == [1] * 4
    assert column(board, "details")[:2] == ["reward.rate=1", "reward.rate=2"]
    assert len(set(column(board, "table"))) == 3


def test_fine_tunings_pool_only_if_each_follows_its_own_seed(tmp_path):
    def fine_tuned(seed, origin_seed, lineage):
        origin = {"env": "houses", "reward": "3dgs", "seed": origin_seed, "steps": 9, "hash": "a"}
        write_runs(tmp_path, [seed], first_seed=seed, init_from=origin, lineage=lineage)

    for arguments in [(0, 0, "b"), (1, 1, "b"), (2, 7, "b"), (3, 3, "c")]:
        fine_tuned(*arguments)
    board = board_of(tmp_path)
    assert list(zip(column(board, "iqm"), column(board, "seeds"), strict=True)) == [
        *((3, 1), (2, 1), (0.5, 2))
    ]


def test_a_copy_or_a_link_counts_once(tmp_path):
    first, _ = write_runs(tmp_path / "a", [1, 3])
    shutil.copytree(first, tmp_path / "b" / "renamed")
    edit_result(shutil.copytree(first, tmp_path / "c" / "rerun"), metrics={"trackers": 4})
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    board = board_of(tmp_path)
    assert (column(board, "seeds"), column(board, "iqm")) == ([2], [2])
    assert "rerun repeats" in board.notes[0]
    assert board.notes[1].endswith("left out: 1.")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:40],
        lambda text: "[]",
        lambda text: text.replace("4.0", "NaN"),
        lambda text: text.replace("4.0", '"4"'),
        lambda text: text.replace("4.0", "null"),
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace('"seed"', '"sown"'),
    ],
)
def test_a_damaged_result_is_named_and_the_rest_counts(tmp_path, damage):
    *_, last = write_runs(tmp_path, [1.0, 2.0, 4.0])
    (last / "result.json").write_text(damage((last / "result.json").read_text()))
    board = board_of(tmp_path)
    assert column(board, "iqm") == [1.5]
    assert last.name in board.notes[0]
    assert str(tmp_path) not in board.page.read_text()


def test_an_unfinished_run_is_missing_and_a_damaged_config_or_curve_costs_no_score(tmp_path):
    first, _, last = write_runs(tmp_path, [1, 2, 4])
    (last / "result.json").unlink()
    (first / "config.yaml").write_text("{")
    (first / "metrics.csv").write_bytes(b"\xff\x00")
    board = board_of(tmp_path)
    assert (column(board, "iqm"), column(board, "missing_seeds")) == ([1.5], ["2"])


@pytest.mark.parametrize(
    ("more", "message"), [([], "no finished run"), (["--metric", "x"], "Choose from trackers")]
)
def test_mistakes_are_named(tmp_path, capsys, more, message):
    write_runs(tmp_path, [1] * bool(more))
    assert main(["leaderboard", str(tmp_path), *more]) == 2
    assert message in capsys.readouterr().err


def test_runs_of_the_first_format_are_ranked_without_torch(tmp_path):
    stored = Path(__file__).parents[1] / "data" / "format_1"
    script = (
        "import sys; from curiosity_bench.cli.main import main;"
        "sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "leaderboard", stored, "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "3dgs + gru" in done.stdout
    assert "Unfinished" in done.stderr


def test_settings_for_training_alone_set_rows_apart_within_one_table(tmp_path):
    for restyle in (0.25, 0.75):
        write_runs(tmp_path, [restyle], env="houses", settings={"env.restyle": restyle})
    write_runs(tmp_path, [9], env="houses", settings={"env.held_out": "tuning"})
    rows = csv_of(board_of(tmp_path))
    assert [row["details"] for row in rows] == ["env.restyle=0.75", "env.restyle=0.25", ""]
    assert rows[0]["table"] == rows[1]["table"] != rows[2]["table"]


def test_a_row_says_what_it_reads_in_training_and_in_evaluation(tmp_path):
    read = {"reward": ["depth"], "agent": ["pose"], "agent_training": ["occupancy", "depth"]}
    write_runs(tmp_path, [1], env="houses", reward="none", privileged=read)
    (row,) = csv_of(board_of(tmp_path))
    assert (row["privileged"], row["privileged_in_evaluation"]) == ("depth pose occupancy", "pose")
    assert row["marks"] == "agent trained on depth and occupancy"


def test_our_own_reward_states_the_runs_that_its_design_took(tmp_path):
    for reward, score in (("ngu_filtered", 2), ("ngu", 1)):
        write_runs(tmp_path, [score], reward=reward)
    ours, theirs = column(board_of(tmp_path), "marks")
    assert "ours, designed in 7 runs" in ours
    assert theirs == "untuned"


def test_a_reward_that_does_not_work_is_last_and_unranked(tmp_path):
    for reward, score in (("dora", 3), ("icm", 2), ("rnd", 1)):
        write_runs(tmp_path, [score, score], reward=reward)
    board = board_of(tmp_path)
    assert column(board, "reward") == ["icm", "rnd", "dora"]
    assert column(board, "beats_next") == [1, None, None]
    assert str(board).splitlines()[-1].split()[:2] == ["–", "dora"]
    assert "does not work" in board.rows[-1]["marks"]


def test_settings_that_were_swept_on_the_same_seeds_are_marked(tmp_path):
    for rate, first_seed in ((3, 0), (2, 0), (1, 5)):
        write_runs(tmp_path, [rate], settings={"reward.rate": rate}, first_seed=first_seed)
    assert column(board_of(tmp_path), "marks") == ["one of 2 settings run on these seeds"] * 2 + [
        ""
    ]
