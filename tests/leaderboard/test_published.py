"""If one of these fails, publish again: docs/leaderboard.md has the command."""

import csv
import html
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from curiosity_bench import api
from curiosity_bench.errors import UsageError
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.catalogue import options
from curiosity_bench.experiment.config import compose, parse_overrides
from curiosity_bench.experiment.identity import experiment_hash
from curiosity_bench.experiment.plan import plan_run
from curiosity_bench.leaderboard import published as bundles
from curiosity_bench.leaderboard.board import gather
from curiosity_bench.leaderboard.commands import command_of
from curiosity_bench.runs.records import read_config, read_result, write_config
from curiosity_bench.sweeps.suite import plan
from curiosity_bench.sweeps.suite_file import read_suite
from curiosity_bench.sweeps.tuned import records_for
from tests.leaderboard.folders import edit_result

LEADERBOARD = Path(__file__).parents[2] / "leaderboard"
PUBLISHED = bundles.published_runs()
FOLDERS = sorted(PUBLISHED.iterdir())
RESULTS = list(map(read_result, FOLDERS))
SCRIPT = LEADERBOARD.parent / "scripts" / "publish_scores.py"


def test_the_tables_are_those_of_the_results(tmp_path):
    script = runpy.run_path(SCRIPT)
    assert not script["rebuild"](tmp_path).notes
    assert all((LEADERBOARD / link.partition("#")[0]).exists() for link in script["LINKS"].values())
    for name in ("leaderboard.csv", "leaderboard.md", "index.html", "overall.csv"):
        assert (tmp_path / name).read_bytes() == (LEADERBOARD / name).read_bytes(), name


def test_the_page_of_cards_is_that_of_the_cards():
    script = runpy.run_path(LEADERBOARD.parent / "scripts" / "publish_cards.py")
    assert script["page"]() == (LEADERBOARD / "cards" / "README.md").read_text()


def test_it_is_small_and_holds_no_weights():
    kept = list(bundles.BUNDLES.iterdir())
    pages = *LEADERBOARD.glob("*.*"), *LEADERBOARD.glob("cards/*")
    files = {path.name for path in PUBLISHED.glob("*/*")}
    assert files == {"config.yaml", "result.json", "metrics.csv"}
    assert {path.name for path in kept} == {f"{result['env']}.jsonl" for result in RESULTS}
    assert sum(path.stat().st_size for path in (*kept, *pages)) < 15e6


def test_a_cache_that_is_cut_or_edited_is_mended(tmp_path, monkeypatch):
    monkeypatch.setenv("CURIOSITY_BENCH_CACHE", str(tmp_path))
    first, second, *_ = sorted(bundles.published_runs().iterdir())
    edit_result(first, seed=99)
    shutil.rmtree(second)
    assert list(map(read_result, sorted(bundles.published_runs().iterdir()))) == RESULTS


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CURIOSITY_BENCH_CACHE", str(tmp_path / "file"))
    with pytest.raises(UsageError, match=r"cannot unpack.*Set CURIOSITY_BENCH_CACHE"):
        bundles.published_runs()


def test_dropped_runs_leave_and_the_rest_keep_their_bytes(tmp_path, monkeypatch):
    before = {path.name: path.read_bytes() for path in bundles.BUNDLES.iterdir()}
    monkeypatch.setattr(bundles, "BUNDLES", shutil.copytree(bundles.BUNDLES, tmp_path / "copy"))
    script = runpy.run_path(SCRIPT)
    script["keep"](tmp_path / "out", ["minigrid-*"])
    del before["minigrid.jsonl"]
    assert {path.name: path.read_bytes() for path in bundles.BUNDLES.iterdir()} == before

    (original,) = PUBLISHED.glob("minigrid-icm-*-seed5")
    shutil.copytree(original, tmp_path / "out" / original.name)
    script["keep"](tmp_path / "out", [])
    (added,) = bundles.published_runs().glob("minigrid-*")
    assert read_result(added) == read_result(original)


def overrides_of(result):
    words = shlex.split(result["command"])[4:]
    return parse_overrides(words[1:] if "evaluation_of" in result else words)


def origin_of(result):
    name = result.get("evaluation_of") or (result["init_from"] or {}).get("run")
    return name and read_result(PUBLISHED / name)


def identity(overrides, verb, parent):
    settings = {"env.noise": "none", "reward": "none", "agent": "gru"} | overrides
    if settings["agent"] in ("random", "bump", "frontier"):
        settings["reward"] = "none"
    parts = ("env", "seed", "reward", *(["agent."] if parent else ["agent"]))
    return verb, parent, frozenset(item for item in settings.items() if item[0].startswith(parts))


def identity_of_result(result):
    parent, verb = origin_of(result), shlex.split(result["command"])[3]
    return identity(overrides_of(result), verb, parent and identity_of_result(parent))


def identity_of_job(job):
    return identity(job.overrides, job.verb, job.parent and identity_of_job(job.parent))


def runs_of(*suites):
    jobs = (job for name in suites for job in plan(read_suite(name), {}, records_for(name)))
    return set(map(identity_of_job, jobs))


def test_the_runs_are_those_of_whole_suites_and_of_whole_tuned_rows_of_core():
    published = set(map(identity_of_result, RESULTS))
    assert len(published) == len(RESULTS)
    rows = runpy.run_path(SCRIPT)["core_rows"]()
    core = {name: set(map(identity_of_job, jobs)) for name, jobs in rows.items()}
    begun = {name: runs for name, runs in core.items() if runs & published}
    others = runs_of(*set(options("suite")) - {"atari_sticky", "core", "quick"})
    assert published == others.union(*begun.values())

    with (LEADERBOARD / "overall.csv").open(newline="") as file:
        overall = {line["reward"]: line for line in csv.DictReader(file)}
    assert overall.keys() == begun.keys()
    for name, line in overall.items():
        is_control = name in ("none", "first_visit", "count", "agent=random")
        assert (line["seeds"], line["trials"]) == ("5", "0" if is_control else "12"), name
    absent = re.findall(r"no published score: (.*?)\.", (LEADERBOARD / "index.html").read_text())
    assert set(re.findall(r"[\w=]+", " ".join(absent))) == rows.keys() - begun.keys()


def test_the_baselines_of_quick_are_published_runs():
    names = {plan_run(job.overrides).folder.name for job in plan(read_suite("quick"), {})}
    assert len(names) == 12 and names <= {folder.name for folder in FOLDERS}


@pytest.mark.parametrize("name", ["persistence", "noisy_3d"])
def test_a_drone_suite_finds_its_tuned_baselines_among_the_published_runs(name):
    jobs = plan(read_suite(name), {"seed": ["0"]}, records_for(name))
    *_, job = (job for job in jobs if job.overrides["reward"] == "icm")
    assert (PUBLISHED / plan_run(job.overrides).folder.name).is_dir()


def test_the_long_explorers_that_are_kept_are_published_runs_of_memory():
    kept = sorted((LEADERBOARD.parent / "scripts/studies/explorers").glob("*-long-*"))
    assert len(kept) == 3
    for folder in kept:
        ours, published = read_result(folder), read_result(PUBLISHED / folder.name)
        assert all(ours[key] == published[key] for key in ("policy_sha256", "metrics"))


def test_every_reward_that_sees_only_pixels_is_tuned_alike_on_the_drone():
    rows = [row for _, row in gather([PUBLISHED]).ranked if row.result.env == "houses"]
    blind = [row for row in rows if not row.result.privileged.get("reward")]
    assert {row.trials for row in blind if row.result.reward not in ("none", "first_visit")} == {12}


def test_every_lifelong_reward_in_the_maze_is_tuned_alike():
    rows = [row for _, row in gather([PUBLISHED]).ranked if row.result.env == "maze"]
    lifelong = [row for row in rows if row.result.novelty == "lifelong"]
    assert {row.trials for row in lifelong if row.result.reward != "count"} == {12}


def test_what_follows_a_run_began_from_its_published_weights():
    followers = [(result, parent) for result in RESULTS if (parent := origin_of(result))]
    assert followers
    for result, parent in followers:
        # Given a goal, an explorer gains a layer of zeros, which its own digest covers.
        gains_a_layer = result["task"] == "image_goal" and not result["init_from"]
        start = (result["init_from"] or result)["policy_sha256"]
        assert (start != parent["policy_sha256"]) == gains_a_layer


def test_no_run_names_a_path_of_the_machine_it_ran_on():
    for path in (*PUBLISHED.glob("*/*.json"), *PUBLISHED.glob("*/*.yaml")):
        assert not re.search(r"[\s=\"']/\w", path.read_text()), path


def test_a_rows_command_makes_the_same_experiment_today():
    """One row of each method and of each noise or task."""
    rows = [row for _, row in gather([PUBLISHED]).ranked if not row.history]
    samples = {(x.result.env, x.result.reward, x.result.agent): x for x in rows}
    samples |= {(x.result.env, x.result.noise, x.result.fact("task"), None): x for x in rows}
    page = html.unescape((LEADERBOARD / "index.html").read_text())
    for row in samples.values():
        command = command_of(row)
        assert f"<code>{command}</code>" in page
        built = Experiment(compose(parse_overrides(shlex.split(command)[4:])))
        assert experiment_hash(built) == row.result.hash, command


def test_a_users_row_is_ranked_among_all_that_are_scored_alike(tmp_path):
    (original,) = PUBLISHED.glob("minigrid-icm-*-seed5")
    edit_result(shutil.copytree(original, tmp_path / "mine"), reward="mine", hash="0" * 12)
    assert len(api.leaderboard(tmp_path, out=tmp_path).rows) == 1
    rows = api.leaderboard(tmp_path, out=tmp_path, published=True).rows
    ours = {f"reward={row['reward']}" for row in rows if "published" in row["marks"]}
    assert ours == set(read_suite("minigrid").rows) and len(rows) == len(ours) + 1


def test_a_published_row_under_earlier_defaults_is_marked_and_is_no_equal(tmp_path):
    (original,) = PUBLISHED.glob("minigrid-icm-*-seed5")
    edit_result(shutil.copytree(original, tmp_path / "mine"), reward="mine", hash="0" * 12)
    ours = shutil.copytree(original, tmp_path / "ours" / original.name)

    def rows(beside):
        board = gather([tmp_path / "mine"], published=ours.parent, beside=beside)
        return [row for _, row in board.ranked]

    assert len(rows("equal")) == 2
    config = read_config(ours)
    del config["env"]["convolve"]
    write_config(ours, config)
    assert len(rows("equal")) == 1
    (theirs,) = (row for row in rows("all") if row.is_published)
    assert "published, under earlier defaults" in theirs.marks


def test_every_published_run_had_todays_defaults():
    assert not [row.name for _, row in gather([PUBLISHED]).ranked if row.earlier_defaults]


def test_a_users_drone_row_meets_the_mappers_whose_rollouts_end_at_another_step(tmp_path):
    original = next(PUBLISHED.glob("houses-voxels-gru-cpu-*-seed0"))
    edit_result(shutil.copytree(original, tmp_path / "mine"), reward="mine", hash="0" * 12)
    rows = [row for _, row in gather([tmp_path], published=PUBLISHED, beside="equal").ranked]
    steps = {row.result.agent: row.result.steps for row in rows}
    assert (steps["gru"], steps["ans_depth"], steps["bump"]) == (200_704, 200_000, 0)
    assert {row.result.steps for row in rows} == {200_704, 200_000, 0}
