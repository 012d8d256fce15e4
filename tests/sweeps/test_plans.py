import csv
from pathlib import Path
from statistics import fmean

import pytest

from curiosity_bench.cli.main import main
from curiosity_bench.experiment.catalogue import BUILT_IN, options
from curiosity_bench.experiment.config import compose
from curiosity_bench.experiment.identity import short_hash
from curiosity_bench.experiment.plan import plan_run
from curiosity_bench.runs.tuning import records_in, write_record
from curiosity_bench.sweeps.schedule import share_cores
from curiosity_bench.sweeps.search_space import defaults_of, search_space, untried_choices
from curiosity_bench.sweeps.suite import plan
from curiosity_bench.sweeps.suite_file import Suite, read_suite
from curiosity_bench.sweeps.sweep import parse_axes
from curiosity_bench.sweeps.tuned import as_typed, design_of, records_for


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("icm,rnd,icm", ["icm", "rnd"]),
        ("range(1,6,2)", ["1", "3", "5"]),
        ("[1,2],[3]", ["[1,2]", "[3]"]),
        ("'a,b',it's", ["'a,b'", "it's"]),
    ],
)
def test_a_sweeps_values(text, values):
    assert parse_axes([f"key={text}"]) == {"key": values}


@pytest.mark.parametrize(
    ("given", "shared"),
    [
        ((8, 100, None, None), (8, 1)),
        ((8, 3, None, None), (3, 2)),
        ((8, 100, None, 3), (2, 3)),
        ((8, 100, 2, None), (2, 4)),
        ((1, 100, None, None), (1, 1)),
    ],
)
def test_cores_are_shared_and_not_oversubscribed(given, shared):
    assert share_cores(*given) == shared


def test_a_named_reward_adds_a_row_and_other_keys_go_to_every_run():
    suite = Suite(settings="env=maze", steps=9, seeds=[1], rows=["reward=icm"])
    jobs = plan(suite, parse_axes(["reward=rnd", "reward.minibatches=2", "env.noise=pixel"]))
    shared = {"env": "maze", "train.steps": "9", "seed": "1", "env.noise": "pixel"}
    assert [job.overrides for job in jobs] == [
        shared | {"reward": "rnd", "reward.minibatches": "2"},
        shared | {"reward": "icm"},
    ]


TWO_ROWS = {"steps": 9, "seeds": [1], "rows": ["reward=icm", "reward=rnd"]}


def test_more_seeds_go_to_their_row_alone_unless_seeds_are_named():
    suite = Suite(**TWO_ROWS, more_seeds={"reward=rnd": [2, 3]}, controls=["agent=random"])

    def planned(*arguments):
        jobs = plan(suite, parse_axes(arguments))
        return [f"{job.overrides.get('reward')} {job.overrides['seed']}" for job in jobs]

    assert planned() == ["icm 1", "rnd 1", "None 1", "rnd 2", "rnd 3"]
    assert planned("reward=e3b") == ["e3b 1", *planned()]
    assert planned("seed=7") == ["icm 7", "rnd 7", "None 7"]
    assert plan(suite, {"env.noise": ["tv"]})[-1].overrides["env.noise"] == "tv"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"reward=e3b": [2]}, "not one of the rows"),
        ({"reward=rnd": [1, 2]}, "seeds that the suite lacks"),
        ({"reward=rnd": []}, "seeds that the suite lacks"),
        ({"reward=rnd": [100]}, "cannot be a tuning seed"),
    ],
)
def test_more_seeds_that_make_no_sense_are_refused(more, message):
    with pytest.raises(ValueError, match=message):
        Suite(**TWO_ROWS, more_seeds=more, tuning=read_suite("stochasticity").tuning)


BORROWER = """
settings: env=houses
steps: 9
seeds: [1]
tuned_by: {suite: core, family: pixels}
rows: [reward=icm, reward=icm reward.minibatches=3, reward=voxels]
"""


def test_a_suite_takes_one_family_of_anothers_tuning_and_a_users_record_first(tmp_path):
    (name := tmp_path / "mine.yaml").write_text(BORROWER)

    def planned(key):
        jobs = plan(read_suite(str(name)), {}, records_for(str(name), [tmp_path]))
        return [job.overrides.get(key) for job in jobs]

    (record,) = (x for x in records_in([], "core") if x.reward == "icm")
    assert record.families["grid"].best["reward.learning_rate"] != 0.00681
    assert planned("reward.learning_rate") == ["0.00681", "0.00681", None]
    assert planned("reward.minibatches") == ["2", "3", None]
    record.families["pixels"].best["reward.learning_rate"] = 0.5
    write_record(tmp_path / "tuning" / "core" / "icm.json", record)
    assert planned("reward.learning_rate") == ["0.5", "0.5", None]


@pytest.mark.parametrize(
    ("verb", "old", "new", "message"),
    [
        ("suite", "pixels", "pixel", "the family pixel, which core lacks"),
        ("suite", "core", "quick", "the family pixels, which quick lacks"),
        ("suite", "core", "cor", "there is no suite cor"),
        ("suite", "[1]", "[1, 100]", "seed 100 cannot be reported"),
        (
            "suite",
            "steps: 9",
            "tasks: {a: {family: a, settings: '', floor: 0, ceiling: 1}}",
            "tuned_by cannot go with tasks",
        ),
        ("tune reward=icm --suite", "", "", "takes its settings from --suite core"),
    ],
)
def test_tuning_that_cannot_be_taken_is_refused(
    verb, old, new, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text(BORROWER.replace(old, new))
    assert main([*verb.split(), "mine.yaml"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", options("suite"))
def test_our_suites_name_real_settings(name):
    suite = read_suite(name)
    jobs = plan(suite, {"seed": ["0"]})
    for job in (jobs[0], jobs[len(jobs) // 2], jobs[-1]):
        steps = compose(job.overrides)["train"]["steps"]
        assert steps == suite.steps or suite.tasks or "env.task" in job.overrides
    assert all(job.overrides.get(g, "") in {*BUILT_IN[g], ""} for job in jobs for g in BUILT_IN)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("suite quik", "Choose from atari_sticky"),
        ("suite mine.yaml", "seeds is not valid"),
        ("run -m seed=range(0,99999999999)", "from 1 to 10,000"),
        ("run -m seed=0,1 --workers 0", "at least 1"),
        ("run -m reward=unknown --launch a=1", "needs --launcher"),
        ("run -m reward=unknown --launcher local --launch speed=9", "'speed'"),
        ("run -m seed=0,1 threads=1,2", "one number"),
    ],
)
def test_mistakes_are_named(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("steps: 1\nseeds: []\nrows: [reward=icm]")
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_core_has_twelve_runs_a_seed_and_tunes_on_other_tasks():
    core = read_suite("core")
    jobs = plan(core, {"reward": ["icm"], "seed": ["10"]})
    assert sum(job.overrides.get("reward") == "icm" for job in jobs) == 12
    reported, tuned = (
        [
            compose(settings)["env"]
            for task in tasks.values()
            for settings in task.variants().values()
        ]
        for tasks in (core.tasks, core.tuning.tasks)
    )
    assert not any(env in reported for env in tuned)


def test_the_maze_is_tuned_in_another_layout_under_the_same_noises():
    suite = read_suite("stochasticity")
    tasks = [suite.shared() | task.variants()[False] for task in suite.tuning.tasks.values()]
    reported, tuned = ([compose(x)["env"] for x in xs] for xs in (suite.reported("maze"), tasks))
    assert tuned == [env | {"layout": "tuning"} for env in reported] != reported


def test_core_is_frozen():
    # Other tasks, scales or seeds need a new version, and that outdates every tuning record.
    core = read_suite("core")
    reported = short_hash(core.model_dump_json(include={"seeds", "tasks"}, exclude_defaults=True))
    assert (core.version, reported, design_of(core)) == (1, "7365b2930972", "b8d5337d443c")


def calibration_runs():
    path = Path(__file__).parents[2] / "scripts/studies/results/calibration.csv"
    return list(csv.DictReader(path.read_text().splitlines()))


def test_cores_floors_are_what_random_actions_scored():
    runs = calibration_runs()
    core = read_suite("core")
    tasks = core.tasks | {f"tuning_{name}": task for name, task in core.tuning.tasks.items()}
    tasks["reported_drone"], tasks["drone"] = tasks["drone"], tasks.pop("tuning_drone")
    for name, task in tasks.items():
        scores = [float(run["score"]) for run in runs if run["settings"] == f"{name}/random"]
        assert task.normalised(fmean(scores)) == pytest.approx(0, abs=0.005), name


@pytest.mark.parametrize("name", read_suite("core").tasks)
def test_cores_tasks_are_still_those_that_were_calibrated(name, tmp_path):
    # A new default can change a task without any change to the suite, and outdate its figures.
    core = read_suite("core")
    task = (core.tuning.tasks if name == "drone" else core.tasks)[name]
    given = {"reward": "first_visit", "seed": "101", "out": str(tmp_path)}
    folders = {plan_run(each | given).folder.name for each in task.variants().values()}
    assert folders <= {run["folder"] for run in calibration_runs()}


@pytest.mark.parametrize("name", sorted(read_suite("core").tuning.tasks.keys() - {"drone"}))
def test_cores_tuning_tasks_are_still_those_that_were_calibrated(name, tmp_path):
    task = read_suite("core").tuning.tasks[name].variants()[False]
    folder = plan_run(task | {"reward": "none", "seed": "101", "out": str(tmp_path)}).folder
    assert folder.name in {run["folder"] for run in calibration_runs()}


each_record = pytest.mark.parametrize(
    ("suite", "record"),
    [
        pytest.param(read_suite(name), record, id=f"{name}-{record.reward}")
        for name in ("core", "stochasticity")
        for record in records_in([], name)
    ],
)


@each_record
def test_our_records_are_whole_searches_of_todays_rewards(suite, record):
    assert record.design == design_of(suite)
    firsts = {task.family: task for task in reversed(suite.tuning.tasks.values())}
    for family, task in firsts.items():
        trials = record.families[family].trials
        config = compose(suite.shared() | task.variants()[False] | {"reward": record.reward})
        assert len(trials) == 12
        assert trials[0].settings == {key: defaults_of(config)[key] for key in search_space(config)}
        untried = untried_choices(search_space(config), [trial.settings for trial in trials])
        assert not any(untried.values()), (family, untried)


@each_record
def test_todays_code_would_make_the_runs_that_our_records_began_with(suite, record):
    """A hash covers every default and revision. If this fails, tune the reward again."""
    for family, search in record.families.items():
        tried = suite.shared() | {"reward": record.reward} | as_typed(search.trials[0].settings)
        tasks = (task for task in suite.tuning.tasks.values() if task.family == family)
        variants = [variant for task in tasks for variant in task.variants().values()]
        pairs = list(zip(variants, search.first_hashes, strict=True))
        # A change to a task outdates every record, so one of them checks all the tasks.
        for variant, recorded in pairs if record.reward == "icm" else pairs[:1]:
            assert plan_run(variant | tried).digest == recorded
