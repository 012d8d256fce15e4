"""Scoring a finished run's agent again, where it trained or somewhere else."""

import math
from pathlib import Path

from curiosity_bench.errors import UsageError
from curiosity_bench.experiment import results
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.config import find_hm3d
from curiosity_bench.experiment.identity import experiment_hash, short_hash
from curiosity_bench.experiment.stored import AGENT_SWITCHES, StoredRun
from curiosity_bench.runs.folder import EVALS, folder_name, writing_to
from curiosity_bench.runs.records import is_finished, lineage, write_config, write_result
from curiosity_bench.runs.settings import Overrides
from curiosity_bench.runtime.display import notice, show_metrics
from curiosity_bench.runtime.process import prepare_process

_CHANGEABLE = ("env", "eval", "threads", "device", "out", *AGENT_SWITCHES)


def rescore(run: str, arguments: Overrides, skip_finished: bool = False) -> Path | None:
    """Score the agent of the run in the folder `run`, and return the new result's folder.

    With no `arguments` and an unchanged hash, it only compares the scores and returns None. With
    `skip_finished`, a result that is already there is not made again.
    """
    if "eval.auc" in arguments:
        raise UsageError("eval.auc is taken in training, so give it to `run`.")
    stored, arguments = StoredRun(run), find_hm3d(arguments)
    source, original = stored.folder, stored.result
    experiment = Experiment(stored.reopen(arguments, "eval", _CHANGEABLE))
    parent = original.get("init_from")
    scoring = experiment_hash(experiment, parent["policy_sha256"] if parent else None)
    # Agents that trained differently must not share a hash just because they were scored alike.
    digest = short_hash(f"{original['hash']} {scoring}")
    folder = Path(arguments.get("out", source / EVALS)) / folder_name(experiment.config, digest)
    if skip_finished and is_finished(folder, notice):
        return folder

    prepare_process(experiment.settings.threads or original["platform"]["threads"])
    stored.load_weights(experiment.agent, experiment.reward)
    experiment.move_to_device()
    results.check(experiment, will_train=False)
    episodes = results.play(experiment)
    metrics = results.held_out_metrics(experiment, episodes)
    show_metrics(metrics)
    if scoring == original["hash"]:
        same = all(_agree(original["metrics"].get(name), x) for name, x in metrics.items())
        notice(f"These scores {'equal' if same else 'DIFFER FROM'} the run's own.")
        if not arguments:
            return None
    elif not arguments:
        notice("Its settings, scenes or code have changed since it ran, so this is a new result.")

    shared_scoring = experiment_hash(experiment, lineage(parent) if parent else None)
    with writing_to(folder):
        write_config(folder, experiment.config)
        results.save_episodes(experiment, episodes, folder)
        result = results.describe(experiment, original["scenes"]["train"], original["steps"]) | {
            "metrics": metrics,
            "steps_per_second": original["steps_per_second"],
            "evaluation_of": source.name,
            "trained_on": original["env"],
            "trained_for": original.get("task"),
            "init_from": parent,
            "faults": original.get("faults", []),
            "hash": digest,
            "lineage": short_hash(f"{lineage(original)} {shared_scoring}"),
            "command": results.command_line(["eval", str(source)], arguments),
        }
        write_result(folder, result)
    results.warn_of_training_scenes(result)
    return folder


def _agree(stored: float | None, score: float) -> bool:
    """Return whether two scores differ by no more than rounding."""
    return stored is not None and math.isclose(stored, score, rel_tol=1e-6, abs_tol=1e-7)
