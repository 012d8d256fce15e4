"""`eval`: score a finished run's agent again."""

import hashlib
from pathlib import Path
from typing import Any

from curiosity_bench.cli import results
from curiosity_bench.cli.build import Experiment
from curiosity_bench.cli.config import (
    Config,
    Overrides,
    assign,
    choices,
    compose,
    find_hm3d,
    leaves,
    parse_overrides,
)
from curiosity_bench.cli.display import notice, show_metrics
from curiosity_bench.cli.folder import (
    CONFIG,
    RESULT,
    experiment_hash,
    folder_name,
    read_config,
    read_result,
    write_config,
    write_result,
    writing_to,
)
from curiosity_bench.cli.process import prepare_process
from curiosity_bench.errors import UsageError
from curiosity_bench.training.session import load_checkpoint

_CHANGEABLE = ("env", "eval", "threads", "device", "out")
# The agent's camera goes with it into other scenes.
_CAMERA = ("env.frame_size", "env.rgbd_scale", "env.aspect")


def main(run: str, overrides: list[str]) -> None:
    source = Path(run).expanduser().absolute()
    if not (source / CONFIG).is_file():
        raise UsageError(f"{run} is not a run folder: it has no {CONFIG}. `run` prints the folder.")
    if not (source / RESULT).is_file():
        raise UsageError(f"{run} is not finished. Its `run` command resumes it.")
    original, arguments = read_result(source), find_hm3d(parse_overrides(overrides))
    if "evaluation_of" in original:
        raise UsageError(f"{run} holds no agent. It scores the run {original['evaluation_of']}.")
    experiment = Experiment(_reopen(read_config(source), arguments))
    prepare_process(experiment.settings.threads or original["platform"]["threads"])
    _load_weights(experiment, load_checkpoint(source)["trainer"])

    episodes = results.play(experiment)
    metrics = results.held_out_metrics(experiment, episodes)
    show_metrics(metrics)
    digest = experiment_hash(experiment)
    if digest == original["hash"]:
        same = all(original["metrics"].get(name) == value for name, value in metrics.items())
        notice(f"These scores {'equal' if same else 'DIFFER FROM'} the run's own.")
        if not arguments:
            return

    # Agents that trained differently must not share a hash just because they were scored alike.
    digest = hashlib.sha256(f"{original['hash']} {digest}".encode()).hexdigest()[:12]
    folder = Path(arguments.get("out", source / "eval")) / folder_name(experiment, digest)
    with writing_to(folder):
        write_config(folder, experiment.config)
        results.save_episodes(experiment, episodes, folder)
        result = results.describe(experiment, original["scenes"]["train"], original["steps"]) | {
            "metrics": metrics,
            "steps_per_second": original["steps_per_second"],
            "evaluation_of": source.name,
            "trained_on": original["env"],
            "hash": digest,
            "command": results.command_line(["eval", str(source)], arguments),
        }
        write_result(folder, result)
    results.warn_of_training_scenes(result)
    print(folder)


def _reopen(stored: Config, overrides: Overrides) -> Config:
    """The stored settings over today's defaults, so that a run outlives new keys and moved code."""
    for key in overrides:
        if key.split(".")[0] not in _CHANGEABLE:
            raise UsageError(f"eval cannot change {key}; only env, env.*, eval.*, threads and out.")
    config = compose(choices(stored) | overrides)
    same_env, current = config["env"]["name"] == stored["env"]["name"], dict(leaves(config))
    for key, value in leaves(stored):
        applies = same_env or not key.startswith("env.") or key in _CAMERA
        if applies and key in current and key not in overrides and not key.endswith("._target_"):
            assign(config, key, value)
    return config


def _load_weights(experiment: Experiment, state: dict[str, Any]) -> None:
    for name, module in (("agent", experiment.agent), ("reward", experiment.reward)):
        try:
            module.load_state_dict(state[name])
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise UsageError(
                f"the {name}'s weights do not fit this environment: {cause}"
            ) from error
