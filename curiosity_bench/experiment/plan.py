"""From a command's arguments to the experiment that it names, and that run's folder."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from curiosity_bench.errors import UsageError
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.config import choices, compose
from curiosity_bench.experiment.identity import experiment_hash
from curiosity_bench.experiment.stored import CAMERA_KEYS, StoredRun
from curiosity_bench.runs.folder import CONFIG, folder_name
from curiosity_bench.runs.migrations import former_defaults
from curiosity_bench.runs.records import read_config
from curiosity_bench.runs.settings import Config, Overrides, leaves
from curiosity_bench.runtime.display import notice


class Plan(NamedTuple):
    """A run that is ready to begin, with its parent run if any, its hash and its folder."""

    experiment: Experiment
    parent: StoredRun | None
    arguments: Overrides  # they name the run in full
    digest: str
    folder: Path


def plan_run(arguments: Overrides) -> Plan:
    """Return the run that `arguments` name, built and checked, but not begun."""
    has_parent = arguments.get("init_from", "null") != "null"
    parent = StoredRun(arguments["init_from"]) if has_parent else None
    plan = _plan_with(arguments, parent)
    if not plan.folder.exists() and (defaults := _former_defaults(plan.experiment, plan.folder)):
        former = _plan_with(defaults | arguments | {"out": plan.experiment.settings.out}, parent)
        if former.folder.exists():
            plan = former
            kept = " ".join(f"{key}={x}" for key, x in defaults.items() if key not in arguments)
            notice(f"An earlier version began this run, so it keeps that version's {kept}.")
    return plan


def locate(experiment: Experiment, parent: StoredRun | None) -> tuple[str, Path]:
    """Return the experiment's hash and its run folder, given the run that it starts from."""
    digest = experiment_hash(experiment, parent.result["policy_sha256"] if parent else None)
    return digest, Path(experiment.settings.out) / folder_name(experiment.config, digest)


def compose_after(overrides: Overrides, parent: StoredRun | None) -> Config:
    """Compose a config that takes the `parent` run's agent and camera, unless others are named."""
    if not parent:
        return compose(overrides)
    config = compose({"agent": overrides.get("agent") or parent.choice("agent")} | overrides)
    if config["reward"]["name"] == "none" and "train.intrinsic_weight" not in overrides:
        # The critic still expects its old reward, and its errors would steer the policy.
        config["train"]["intrinsic_weight"] = 0.0
    same_agent = "agent" not in overrides or config["agent"]["name"] == parent.result["agent"]

    def is_inherited(key: str) -> bool:
        if key == "agent.goal_match" and parent.result.get("task") != "image_goal":
            return False  # an agent that never had a goal has no way of reading one to keep
        return key in CAMERA_KEYS or (same_agent and key.startswith("agent."))

    parent.copy_settings(config, overrides, is_inherited)
    return config


def _plan_with(overrides: Overrides, parent: StoredRun | None) -> Plan:
    experiment = Experiment(compose_after(overrides, parent))
    training, first = experiment.settings.train, experiment.sample_env.metrics[0]
    if experiment.settings.eval.auc and (first.of_means or first.name.startswith("completeness")):
        raise UsageError(f"eval.auc needs a learning curve, and training takes no {first.name}.")
    if parent:
        if experiment.agent.is_scripted:
            name = experiment.config["agent"]["name"]
            raise UsageError(f"agent={name} is scripted, so init_from has no weights to set.")
        parent.load_weights(experiment.agent)
    if experiment.agent.is_scripted:
        # No reward shapes a scripted agent, so all its runs are one and the same row.
        overrides = {key: value for key, value in overrides.items() if not key.startswith("reward")}
        overrides["reward"] = "none"
        if all(metric.kind == "held_out" for metric in experiment.sample_env.metrics):
            overrides["train.steps"] = "0"
        experiment = Experiment(compose(overrides))
        name = experiment.config["agent"]["name"]
        notice(f"agent={name} is scripted, so it is recorded with reward=none.")
    elif training.steps and not (training.intrinsic_weight or training.extrinsic_weight):
        notice("train.intrinsic_weight and train.extrinsic_weight are both 0: no reward is used.")
    named = choices(experiment.config) | {"seed": str(experiment.settings.seed)}
    named |= {key: value for key, value in overrides.items() if key != "out"}
    return Plan(experiment, parent, named, *locate(experiment, parent))


def _former_defaults(experiment: Experiment, folder: Path) -> Overrides:
    """Return the former defaults, if a run beside `folder` is old enough to have had them."""
    for path in folder.parent.glob(f"{folder_name(experiment.config, '*')}/{CONFIG}"):
        with contextlib.suppress(UsageError):  # another run's damage must not stop this one
            defaults = former_defaults(read_config(path.parent))
            if defaults and defaults.keys() <= dict(leaves(experiment.config)).keys():
                return defaults
    return {}
