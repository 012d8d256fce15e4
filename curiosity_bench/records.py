"""Reading a run folder's config and result. It needs neither torch nor the run's code."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from curiosity_bench.errors import UsageError

Config = dict[str, Any]

RESULT, CONFIG = "result.json", "config.yaml"
RESULT_FORMAT = 1

PATH_KEYS = ("out", "init_from", "env.root", "env.episodes", "env.map")
CODE_KEYS = ("._target_", "._choice_")
"""The endings of the keys that say where a module's code is."""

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


def leaves(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every setting, under its dotted key."""
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def defining_settings(config: Config) -> dict[str, Any]:
    """Those that tell one experiment from another."""
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in leaves(config)
        if key not in _NOT_HASHED
        and not key.endswith(CODE_KEYS)
        and (key, value) not in NEUTRAL.items()
    }


def read_config(folder: Path) -> Config:
    def parse(text: bytes) -> Any:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))

    return _read(folder / CONFIG, parse, ("env", "reward", "agent", "budget"))


def read_result(folder: Path) -> dict[str, Any]:
    result = _read(folder / RESULT, json.loads, ("format", "metrics"))
    if not isinstance(result["format"], int):
        raise UsageError(f"{folder / RESULT} is damaged: its format is not a number.")
    if result["format"] > RESULT_FORMAT:
        raise UsageError(f"{folder} is from a newer curiosity_bench. Upgrade to read it.")
    return result


def _read(path: Path, parse: Callable[[bytes], Any], keys: tuple[str, ...]) -> dict[str, Any]:
    try:
        contents = parse(path.read_bytes())
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    if not isinstance(contents, dict) or not contents.keys() >= set(keys):
        raise UsageError(f"{path} is damaged: it should hold {', '.join(keys)}.")
    return contents
