"""A run folder: its name, its lock, and its config and result files."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from curiosity_bench.cli.build import Experiment
from curiosity_bench.cli.config import PATH_KEYS, Config, choices, leaves
from curiosity_bench.errors import UsageError
from curiosity_bench.files import write_text

RESULT, CONFIG = "result.json", "config.yaml"
RESULT_FORMAT = 1

# Settings that do not change what is measured. The seed stands in the folder's name instead.
_NOT_HASHED = (
    *PATH_KEYS,
    "seed",
    "device",
    "threads",
    "train.checkpoint_seconds",
    "eval.video_steps",
    "env.skip",  # the scenes that remain are hashed
    "env.checked_scenes",
)

# Settings that older runs lack, with the value that those ran at. Only another value is hashed.
NEUTRAL = {
    "env.apples": 5,
    "agent.read_goal": True,
    "env.indoors": False,
    "env.back_faces": "culled",
}


def experiment_hash(experiment: Experiment, origin: Mapping[str, Any] | None = None) -> str:
    """Equal for runs that differ only in their seed, wherever they ran. `origin` describes the run
    that the agent started from."""
    settings = {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in leaves(experiment.config)
        if key not in _NOT_HASHED
        and not key.endswith("._target_")
        and (key, value) not in NEUTRAL.items()
    }
    if origin:
        settings["init_from"] = origin["policy_sha256"]
    if experiment.agent.pretrained_sha256:
        settings["agent.pretrained_sha256"] = experiment.agent.pretrained_sha256
    revisions = [part.revision for part in (experiment.env, experiment.reward, experiment.agent)]
    definition = json.dumps([settings, asdict(experiment.provenance), revisions], sort_keys=True)
    return hashlib.sha256(definition.encode()).hexdigest()[:12]


def folder_name(experiment: Experiment, digest: str) -> str:
    return "-".join(
        [*choices(experiment.config).values(), digest, f"seed{experiment.settings.seed}"]
    )


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make the folder and lock it. The system frees the lock when a process dies."""
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise UsageError(
            f"another process is writing {folder}. Wait for it, or stop it."
        ) from error
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}. Set out=DIR.") from error
    try:
        yield
    finally:
        lock.release()


def write_config(folder: Path, config: Config) -> None:
    write_text(folder / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def write_result(folder: Path, result: dict[str, Any]) -> None:
    text = json.dumps({"format": RESULT_FORMAT} | result, indent=1, allow_nan=False)
    write_text(folder / RESULT, text + "\n")


def read_config(folder: Path) -> Config:
    return _read(folder / CONFIG, yaml.safe_load, ("env", "reward", "agent", "budget"))


def read_result(folder: Path) -> dict[str, Any]:
    result = _read(folder / RESULT, json.loads, ("format", "metrics"))
    if result["format"] > RESULT_FORMAT:
        raise UsageError(f"{folder} is from a newer curiosity_bench. Upgrade to read it.")
    return result


def _read(path: Path, parse: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    try:
        contents = parse(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    if not isinstance(contents, dict) or not contents.keys() >= set(keys):
        raise UsageError(f"{path} is damaged: it should hold {', '.join(keys)}.")
    return contents
