"""Training an experiment, scoring it, and writing its run folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from curiosity_bench.errors import UsageError
from curiosity_bench.experiment import results
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.check import vet
from curiosity_bench.experiment.config import find_hm3d
from curiosity_bench.experiment.identity import experiment_hash
from curiosity_bench.experiment.plan import Plan, plan_run
from curiosity_bench.experiment.plugins.loading import copy_sources
from curiosity_bench.experiment.plugins.unsaved import attribute_fingerprints
from curiosity_bench.experiment.stored import StoredRun
from curiosity_bench.runs.checkpoints import (
    Checkpoint,
    drop_spare,
    load_checkpoint,
    recover_checkpoint,
)
from curiosity_bench.runs.curve import Row
from curiosity_bench.runs.folder import CHECKPOINT, CONFIG, RESULT, SOURCE, folder_name, writing_to
from curiosity_bench.runs.records import (
    is_finished,
    lineage,
    read_config,
    write_config,
    write_result,
)
from curiosity_bench.runs.settings import Overrides, plugin_groups
from curiosity_bench.runs.tracking import Tracker
from curiosity_bench.runs.unfinished import left_behind, write_start
from curiosity_bench.runtime import distributed
from curiosity_bench.runtime.display import notice, progress_bar
from curiosity_bench.runtime.files import set_aside
from curiosity_bench.runtime.launch import rank, world_size
from curiosity_bench.runtime.process import prepare_process
from curiosity_bench.training.session import Record, train

# The faults after which a module may not go on as it would have without a stop.
_UNREPEATABLE = ("lost in a save", "weights changed", "seed ignored")


def run(arguments: Overrides, published: Path | None = None) -> Path:
    """Start, resume or skip the run that `arguments` name, and return its finished folder.

    A finished run of the same name in the folder `published` is returned instead of training.
    """
    arguments = find_hm3d(arguments)
    plan = plan_run(arguments)
    for line in left_behind(plan.folder, plan.experiment.config, arguments):
        notice(line)
    return see_through(plan, arguments, published)


def find_finished(
    arguments: Overrides, seeds: Sequence[str], published: Path | None
) -> list[Path | None]:
    """Return each seed's run of `arguments`, or None if it is neither finished nor `published`."""
    plan = plan_run(find_hm3d(arguments))
    homes = [plan.folder.parent, published] if published else [plan.folder.parent]
    names = (folder_name(plan.experiment.config | {"seed": seed}, plan.digest) for seed in seeds)
    return [
        next((home / name for home in homes if is_finished(home / name, notice)), None)
        for name in names
    ]


def see_through(plan: Plan, typed: Overrides | None, published: Path | None = None) -> Path:
    """Finish the planned run, and return its folder. `published` is as in `run`.

    `typed` is the command's arguments, or None if the folder's own settings are to stay.
    """
    folder = plan.folder
    if rank():
        _train_beside_rank_zero(plan.experiment, folder)
        return folder
    if is_finished(folder, notice):
        notice("This run is already finished. Delete its folder to run it again.")
        _mend_config(plan)
    elif published and is_finished(published / folder.name, notice):
        folder = published / folder.name
    else:
        _write(plan, typed)
    distributed.broadcast(None)
    return folder


def _mend_config(plan: Plan) -> None:
    try:
        read_config(plan.folder)
    except UsageError as error:
        notice(f"WARNING: {error} It is written again.")
        set_aside(plan.folder / CONFIG)
        write_config(plan.folder, plan.experiment.config)


def _train_beside_rank_zero(experiment: Experiment, folder: Path) -> None:
    """Train when rank 0 sends its folder's name, and return when it sends None."""
    while name := distributed.broadcast(""):
        if name != folder.name or not folder.is_dir():
            raise UsageError(
                f"process {rank()} would train in {folder}, not in the first one's "
                f"{name}. All need the same settings, code and scenes, and one shared `out`."
            )
        experiment.move_to_device()
        _train(
            experiment, folder, load_checkpoint(folder) if (folder / CHECKPOINT).exists() else None
        )


def _write(plan: Plan, typed: Overrides | None) -> None:
    experiment, parent, arguments, digest, folder = plan
    tracker = Tracker(experiment.config)
    for topic, note in experiment.sample_env.describe().items():
        notice(f"{topic.capitalize()}: {note}.")
    experiment.require_room()
    prepare_process(experiment.settings.threads)
    experiment.move_to_device()
    faults = vet(experiment)
    results.check(experiment, will_train=experiment.settings.train.steps > 0)
    with writing_to(folder):
        if is_finished(folder, lambda _: None):  # another process has just finished it
            return
        if typed is not None:
            write_config(folder, experiment.config)
            write_start(folder, digest, typed)
            copy_sources(experiment.config, folder / SOURCE)
        with tracker.tracking(folder, digest):
            result = _carry_out(experiment, parent, folder, tracker)
            tracker.log_scores(result["metrics"])
        result |= {
            "faults": faults,
            "hash": digest,
            "lineage": experiment_hash(experiment, lineage(parent.result) if parent else None),
            "command": results.command_line(["run"], arguments),
        }
        if result["resumes"] and any(
            f": {check}: " in x for check in _UNREPEATABLE for x in faults
        ):
            result["resume_exact"] = False
        set_aside(folder / RESULT)
        write_result(folder, result)
        drop_spare(folder)


def _train(
    experiment: Experiment,
    folder: Path,
    checkpoint: Checkpoint | None,
    log: Callable[[Row], None] = lambda row: None,
) -> Record:
    settings = experiment.settings
    done, threads = 0, None
    if checkpoint:
        done, threads = checkpoint["trainer"]["steps"], checkpoint["record"]["platform"]["threads"]
        notice(f"Resuming {folder} from step {done:,}.")
    else:
        notice(f"Starting {folder}. The first run on a machine also compiles, for a minute or two.")
    prepare_process(settings.threads or threads)
    trainer = experiment.make_trainer()
    platform, plugins = results.current_platform(experiment), plugin_groups(experiment.config)

    def fingerprints() -> dict[str, str]:
        each = (attribute_fingerprints(group, getattr(experiment, group)) for group in plugins)
        return {name: digest for found in each for name, digest in found.items()}

    with progress_bar("training", "steps", done, settings.train.total_steps) as advance:
        return train(trainer, folder, platform, checkpoint, advance, fingerprints, log)


def _carry_out(
    experiment: Experiment, parent: StoredRun | None, folder: Path, tracker: Tracker
) -> dict[str, Any]:
    checkpoint = recover_checkpoint(folder, notice)
    distributed.broadcast(folder.name)
    record = _train(experiment, folder, checkpoint, tracker.log)
    episodes = results.play(experiment)
    results.save_episodes(experiment, episodes, folder)
    metrics = results.run_metrics(experiment, episodes, record)
    steps = experiment.settings.train.total_steps
    scenes = [*parent.result["scenes"]["train"]] if parent else []
    scenes += experiment.provenance.train_scenes if steps else ()
    return results.describe(experiment, scenes, steps) | {
        "init_from": parent and parent.as_parent(),
        "primary_metric": next(iter(metrics)),
        "metrics": metrics,
        "steps_per_second": steps / record.seconds if steps else 0.0,
        "training_seconds": record.seconds,
        "processes": world_size(),
        "resumes": record.resumes,
        "resume_exact": record.exact,
    }
