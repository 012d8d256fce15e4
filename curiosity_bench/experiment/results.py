"""Scoring an experiment's agent, and describing the outcome for `result.json`."""

import contextlib
import platform
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_name

from curiosity_bench import __version__
from curiosity_bench.errors import RenderError
from curiosity_bench.evaluation.held_out import Episode, play_held_out
from curiosity_bench.evaluation.maps import save_maps
from curiosity_bench.evaluation.video import save_video
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.nn.digest import weights_digest
from curiosity_bench.runs.about import about
from curiosity_bench.runs.folder import EPISODES, MAP, VIDEO
from curiosity_bench.runs.records import AUC
from curiosity_bench.runs.settings import Overrides, names, plugin_groups
from curiosity_bench.runtime.devices import CPU
from curiosity_bench.runtime.display import notice, progress_bar
from curiosity_bench.runtime.files import write_csv
from curiosity_bench.runtime.seeds import RandomStream
from curiosity_bench.training.session import Record

_MAPPED_EPISODES = 6
_PACKAGES = {"torch", "numpy", "numba", "scipy", "gymnasium", "embreex", "trimesh", "pillow"}


def check(experiment: Experiment, will_train: bool) -> None:
    """Let the environment refuse bad scenes or episodes, before any work is spent on them."""
    with RandomStream(experiment.seeds.evaluation):
        env = experiment.make_env(torch.get_num_threads())
        env.check(experiment.settings.eval.episodes, will_train)
        env.close()


def play(experiment: Experiment) -> list[Episode]:
    """Play the agent's held-out episodes. Only the first few keep their actions and maps."""
    count, seed = experiment.settings.eval.episodes, experiment.seeds.evaluation
    episodes = []
    with progress_bar("scoring", "episodes", 0, count) as advance, RandomStream(seed):
        for batch in play_held_out(experiment.make_env, experiment.agent, count, seed):
            # Only the first are pictured, and a long list of maps would fill the memory.
            episodes += [
                each if each.number < _MAPPED_EPISODES else replace(each, actions=[], map=None)
                for each in batch
            ]
            advance(len(episodes))
    return episodes


def held_out_metrics(experiment: Experiment, episodes: list[Episode]) -> dict[str, float]:
    """Return the mean over `episodes` of each held-out metric."""
    scored = [metric for metric in experiment.sample_env.metrics if metric.kind == "held_out"]
    reported = [metric.name for metric in scored if not metric.of_means]
    means = {name: fmean(episode.metrics[name] for episode in episodes) for name in reported}
    return {m.name: m.of_means(means) if m.of_means else means[m.name] for m in scored}


def run_metrics(
    experiment: Experiment, episodes: list[Episode], record: Record
) -> dict[str, float | None]:
    """Return a run's metrics, from its held-out `episodes` and its training. The first ranks it."""
    held_out = held_out_metrics(experiment, episodes)
    names = [metric.name for metric in experiment.sample_env.metrics]
    metrics = {name: held_out.get(name, record.window_mean(name)) for name in names}
    if not experiment.settings.eval.auc:
        return metrics
    # A policy that never trains has a level curve.
    area = record.auc(names[0]) if experiment.settings.train.steps else metrics[names[0]]
    return {names[0] + AUC: area} | metrics


def save_episodes(experiment: Experiment, episodes: list[Episode], folder: Path) -> None:
    """Write the episodes' CSV, map and video. The pictures show the first, never the best."""
    write_csv(folder / EPISODES, [{"episode": e.number} | e.metrics for e in episodes])
    if maps := [episode.map for episode in episodes[:_MAPPED_EPISODES] if episode.map]:
        save_maps(maps, folder / MAP)
    seed, steps = experiment.seeds.evaluation, experiment.settings.eval.video_steps
    if experiment.sample_env.render_mode == "rgb_array":
        with RandomStream(seed):
            env = experiment.make_env(1)
            try:
                save_video(env, experiment.reward, episodes[0], seed, steps, folder / VIDEO)
            except RenderError as error:
                notice(f"There is no video, since {error}.")
            env.close()


def warn_of_training_scenes(result: dict[str, Any]) -> None:
    """Print a notice if the result was scored in scenes that its agent trained in."""
    if result["scored_on_training_scenes"]:
        notice("These scores are from scenes that the agent trained in.")


def command_line(words: list[str], overrides: Overrides) -> str:
    """Return the shell command for a verb and its arguments, `words`, with `overrides`."""
    arguments = [f"{key}={value}" for key, value in overrides.items()]
    return shlex.join(["python", "-m", "curiosity_bench", *words, *arguments])


def current_platform(experiment: Experiment) -> dict[str, Any]:
    """Return the versions, hardware and thread count that bit-exact results depend on."""
    on_gpu, versions = experiment.device != CPU, {}
    for name in sorted(
        {*_PACKAGES, *experiment.sample_env.packages, *(["gsplat"] if on_gpu else [])}
    ):
        with contextlib.suppress(PackageNotFoundError):
            versions[name] = version(name)
    return {
        "versions": {"curiosity_bench": __version__, "python": platform.python_version()}
        | versions,
        "machine": f"{platform.system()} {platform.machine()}",
        "processor": get_host_cpu_name(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "device": experiment.device.type,
        **({"gpu": torch.cuda.get_device_name(experiment.device)} if on_gpu else {}),
        "threads": torch.get_num_threads(),
    }


def current_commit() -> str | None:
    """Return the commit of the checkout that the package runs from, or None without one."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    try:
        describe = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
        return subprocess.run(describe, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def _marks(scenes: list[str], by_name: bool) -> set[str]:
    """Return what identifies the scenes: their digests, and with `by_name` their names too.

    A scene from a file is `name@digest`. A copy shares its digest, and in a dataset another format
    of the same place shares its name.
    """
    return {mark for scene in scenes for mark in scene.rsplit("@", 1)[0 if by_name else -1 :]}


def describe(experiment: Experiment, trained_on: Iterable[str], steps: int) -> dict[str, Any]:
    """Return the fields of a result that say what was scored, and how.

    The agent trained for `steps` in the scenes `trained_on`.
    """
    provenance, agent, reward = experiment.provenance, experiment.agent, experiment.reward
    # Episode i is in scene i, going round.
    scored_on = list(dict.fromkeys(provenance.held_out_scenes[: experiment.settings.eval.episodes]))
    trained_on = list(dict.fromkeys(trained_on))
    by_name = about("env", experiment.config["env"]["name"]).names_its_scenes
    return {
        **names(experiment.config),
        "own": {g: experiment.config[g]["_source_"] for g in plugin_groups(experiment.config)},
        "noise": str(experiment.config["env"].get("noise", "none")),
        **provenance.facts,
        **({"spaces": notes} if (notes := experiment.sample_env.describe()) else {}),
        "seed": experiment.settings.seed,
        "steps": steps,
        "primary_metric": experiment.sample_env.metrics[0].name,
        "protocol": provenance.protocol,
        "protocol_version": provenance.protocol_version,
        "held_out_episodes": experiment.settings.eval.episodes,
        "scored_on_training_scenes": bool(_marks(scored_on, by_name) & _marks(trained_on, by_name)),
        "privileged": {"reward": list(reward.needs), "agent": list(agent.needs)}
        | ({"agent_training": list(agent.trains_on)} if agent.trains_on else {}),
        "novelty": reward.novelty,
        "parameters": sum(parameter.numel() for parameter in agent.parameters()),
        "policy_sha256": weights_digest(agent),
        "pretrained_sha256": agent.pretrained_sha256,
        "commit": current_commit(),
        "platform": current_platform(experiment),
        "scenes": {"train": trained_on, "held_out": scored_on},
    }
