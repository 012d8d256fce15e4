"""`run`: train, score, and write a run folder."""

from pathlib import Path
from typing import Any

from curiosity_bench import ranks
from curiosity_bench.cli import results
from curiosity_bench.cli.build import Experiment
from curiosity_bench.cli.check import vet
from curiosity_bench.cli.config import (
    Overrides,
    choices,
    compose,
    find_hm3d,
    own_groups,
    parse_overrides,
)
from curiosity_bench.cli.display import notice, progress_bar, show_metrics
from curiosity_bench.cli.folder import (
    experiment_hash,
    folder_name,
    lineage,
    write_config,
    write_result,
    writing_to,
)
from curiosity_bench.cli.own.loading import loaded
from curiosity_bench.cli.process import prepare_process
from curiosity_bench.cli.stored import CAMERA_KEYS, SOURCE, StoredRun
from curiosity_bench.errors import UsageError
from curiosity_bench.launch import process_count, process_number
from curiosity_bench.records import CONFIG, RESULT, Config, read_config, read_result
from curiosity_bench.training.session import CHECKPOINT, Record, load_checkpoint, train
from curiosity_bench.training.trainer import Trainer

_FORMER_DEFAULTS = {
    "scenes": {"env.indoors": "false"},
    "hm3d": {"env.indoors": "false", "env.up": "z"},
}


def main(overrides: list[str]) -> None:
    folder = run(parse_overrides(overrides))
    if process_number():
        return
    result = read_result(folder)
    results.warn_of_training_scenes(result)
    show_metrics(result["metrics"])
    print(folder)


def run(arguments: Overrides, published: Path | None = None) -> Path:
    """The finished run's folder. One of the same name under `published` will do."""
    arguments = find_hm3d(arguments)
    has_origin = arguments.get("init_from", "null") != "null"
    origin = StoredRun(arguments["init_from"]) if has_origin else None
    experiment, arguments = _plan(arguments, origin)
    digest, folder = _locate(experiment, origin)
    if not folder.exists() and (defaults := _former_defaults(experiment, folder)):
        former = _plan(defaults | arguments | {"out": experiment.settings.out}, origin)
        if _locate(former[0], origin)[1].exists():
            (experiment, arguments), (digest, folder) = former, _locate(former[0], origin)
            notice("Version 0.3 began this run, so it keeps that version's env.indoors=false.")
    if process_number():
        _help_the_first(experiment, folder)
        return folder
    if (folder / RESULT).exists():
        notice("This run is already finished. Delete its folder to run it again.")
    elif published and (published / folder.name / RESULT).exists():
        folder = published / folder.name
    else:
        _write(experiment, origin, arguments, digest, folder)
    ranks.from_first(None)
    return folder


def _help_the_first(experiment: Experiment, folder: Path) -> None:
    """The first process sends its folder's name to begin training, and None once all is done."""
    while name := ranks.from_first(""):
        if name != folder.name or not folder.is_dir():
            raise UsageError(
                f"process {process_number()} would train in {folder}, not in the first one's "
                f"{name}. All need the same settings, code and scenes, and one shared `out`."
            )
        experiment.move_to_device()
        _train(experiment, folder)


def _write(
    experiment: Experiment,
    origin: StoredRun | None,
    arguments: Overrides,
    digest: str,
    folder: Path,
) -> None:
    prepare_process(experiment.settings.threads)
    experiment.move_to_device()
    faults = vet(experiment)
    results.check(experiment, will_train=experiment.settings.train.steps > 0)
    with writing_to(folder):
        if not (folder / RESULT).exists():  # another process may have just finished it
            write_config(folder, experiment.config)
            for group in own_groups(experiment.config):
                loaded(experiment.config[group]).copy_to(folder / SOURCE / group)
            identity = {
                "faults": faults,
                "hash": digest,
                "lineage": experiment_hash(experiment, lineage(origin.result) if origin else None),
                "command": results.command_line(["run"], arguments),
            }
            write_result(folder, _carry_out(experiment, origin, folder) | identity)


def _locate(experiment: Experiment, origin: StoredRun | None) -> tuple[str, Path]:
    digest = experiment_hash(experiment, origin.result["policy_sha256"] if origin else None)
    return digest, Path(experiment.settings.out) / folder_name(experiment, digest)


def _former_defaults(experiment: Experiment, folder: Path) -> Overrides:
    """Those that have changed, if a run beside `folder` is old enough to have had them."""
    defaults = _FORMER_DEFAULTS.get(experiment.config["env"]["name"], {})
    pattern = folder_name(experiment, "*")
    alike = folder.parent.glob(f"{pattern}/{CONFIG}") if defaults else ()
    is_old = any("indoors" not in read_config(path.parent)["env"] for path in alike)
    return defaults if is_old else {}


def _compose(overrides: Overrides, origin: StoredRun | None) -> Config:
    """A run that starts from another takes its agent and camera, unless others are named."""
    if not origin:
        return compose(overrides)
    config = compose({"agent": overrides.get("agent") or origin.choice("agent")} | overrides)
    if config["reward"]["name"] == "none" and "train.intrinsic_weight" not in overrides:
        # The critic still expects its old reward, and its errors would steer the policy.
        config["train"]["intrinsic_weight"] = 0.0
    same_agent = "agent" not in overrides or config["agent"]["name"] == origin.result["agent"]
    origin.copy_settings(
        config,
        overrides,
        lambda key: key in CAMERA_KEYS or (same_agent and key.startswith("agent.")),
    )
    return config


def _plan(overrides: Overrides, origin: StoredRun | None) -> tuple[Experiment, Overrides]:
    """The experiment, and arguments that name it in full."""
    experiment = Experiment(_compose(overrides, origin))
    training = experiment.settings.train
    if origin:
        if experiment.agent.is_scripted:
            name = experiment.config["agent"]["name"]
            raise UsageError(f"agent={name} is scripted, so init_from has no weights to set.")
        origin.load_weights(experiment.agent)
    if experiment.agent.is_scripted:
        # No reward shapes a scripted agent, so all its runs are one and the same row.
        overrides = {key: value for key, value in overrides.items() if not key.startswith("reward")}
        overrides["reward"] = "none"
        if all(metric.kind == "held_out" for metric in experiment.env.metrics):
            overrides["train.steps"] = "0"
        experiment = Experiment(compose(overrides))
        name = experiment.config["agent"]["name"]
        notice(f"agent={name} is scripted, so it is recorded with reward=none.")
    elif training.steps and not (training.intrinsic_weight or training.extrinsic_weight):
        notice("train.intrinsic_weight and train.extrinsic_weight are both 0: no reward is used.")
    named = choices(experiment.config) | {"seed": str(experiment.settings.seed)}
    return experiment, named | {key: value for key, value in overrides.items() if key != "out"}


def _train(experiment: Experiment, folder: Path) -> Record:
    settings = experiment.settings
    checkpoint = load_checkpoint(folder) if (folder / CHECKPOINT).exists() else None
    done, threads = 0, None
    if checkpoint:
        done, threads = checkpoint["trainer"]["steps"], checkpoint["record"]["platform"]["threads"]
        notice(f"Resuming {folder} from step {done:,}.")
    else:
        notice(f"Starting {folder}. The first run on a machine also compiles, for a minute or two.")
    prepare_process(settings.threads or threads)
    parts = experiment.env, experiment.agent, experiment.reward, experiment.stream
    trainer = Trainer(*parts, settings.train, experiment.seeds)
    with progress_bar("training", "steps", done, settings.train.total_steps) as advance:
        return train(trainer, folder, results.current_platform(experiment), checkpoint, advance)


def _carry_out(experiment: Experiment, origin: StoredRun | None, folder: Path) -> dict[str, Any]:
    ranks.from_first(folder.name)
    record = _train(experiment, folder)
    episodes = results.play(experiment)
    results.save_episodes(experiment, episodes, folder)
    held_out = results.held_out_metrics(experiment, episodes)
    metrics = {
        metric.name: held_out.get(metric.name, record.window_mean(metric.name))
        for metric in experiment.env.metrics
    }
    steps = experiment.settings.train.total_steps
    scenes = [*origin.result["scenes"]["train"]] if origin else []
    scenes += experiment.provenance.train_scenes if steps else ()
    return results.describe(experiment, scenes, steps) | {
        "init_from": origin and origin.as_origin(),
        "metrics": metrics,
        "steps_per_second": steps / record.seconds if steps else 0.0,
        "training_seconds": record.seconds,
        "processes": process_count(),
        "resumes": record.resumes,
        "resume_exact": record.exact,
    }
