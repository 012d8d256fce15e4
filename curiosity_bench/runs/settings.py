"""A run's settings as plain dicts, and which of them define an experiment."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from curiosity_bench.runs.migrations import NEUTRAL

Config = dict[str, Any]
"""Every setting of a run, in nested dicts."""

Overrides = dict[str, str]
"""`KEY=VALUE` arguments, by key."""

MODULE_GROUPS = ("env", "reward", "agent")
GROUPS = (*MODULE_GROUPS, "budget")

PATH_KEYS = ("out", "init_from", "env.root", "env.episodes", "env.map")

CODE_KEYS = ("._target_", "._choice_")
"""The endings of the keys that say where a module's code is."""

PARTS = "_parts_"
"""In a composed reward's section, the list of its parts' labels. Each labels a section within."""

# Settings that do not change what is measured. The seed stands in the folder's name instead.
NOT_HASHED = (
    *PATH_KEYS,
    "seed",
    "device",
    "threads",
    "train.checkpoint_seconds",
    "eval.video_steps",
    "env.skip",  # the scenes that remain are hashed
    "env.held_out_scenes",  # and so is each split
    "env.skip_episodes",  # and so are the episodes that remain
    "env.checked_scenes",
    "env.read_as",  # how each part is then read is hashed
    "wandb.project",
    "wandb.entity",
    "wandb.offline",
)

KWARGS = "env.kwargs"
"""Any key under this one is a setting, since it goes to `gymnasium.make`."""

GYMNASIUM_OPTIONS = (
    *("env.noise", "env.remote_action", "env.keys", "env.normalise", "env.metrics"),
    *("env.coverage.dimensions", "env.coverage.ranges", "env.coverage.bins"),
)
"""The settings of `env=gym` that a user's Gymnasium class has too, but only once they are set."""


def leaves(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted key and the value of every setting, with `prefix` before each key."""
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def defining_settings(config: Config, own: Container[str] = ()) -> dict[str, Any]:
    """Return the settings that tell one experiment from another, by dotted key.

    Those in `own` are a plugin's, and count even where our setting of that name is neutral.
    """
    declared = GYMNASIUM_OPTIONS if "_source_" in config["env"] else ()  # the names may be its own
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in leaves(config)
        if key not in NOT_HASHED
        and not key.endswith(CODE_KEYS)
        and (
            key in own
            or key in declared
            or (key_when_alone(config, key), value) not in NEUTRAL.items()
        )
    }


def reward_parts(config: Config) -> dict[str, Config]:
    """Return, by label, the config with each part of its reward alone. A single reward has none."""
    section = config["reward"]
    return {label: config | {"reward": section[label]} for label in section.get(PARTS, ())}


def key_when_alone(config: Config, key: str) -> str:
    """Return `reward.X` for a part's key `reward.LABEL.X`, and any other key as it is."""
    for label in config["reward"].get(PARTS, ()):
        if key.startswith(f"reward.{label}."):
            return key.replace(f".{label}.", ".", 1)
    return key


def is_keyword(key: str) -> bool:
    """Return whether the dotted `key` is `KWARGS`, or lies under it."""
    return f"{key}.".startswith(f"{KWARGS}.")


def assign(config: Config, key: str, value: Any) -> None:
    """Set the dotted `key` in `config`, and make any section that is missing."""
    *sections, name = key.split(".")
    for section in sections:
        config = config.setdefault(section, {})
    config[name] = value


def names(config: Config) -> Overrides:
    """Return the names of the config's environment, reward, agent and budget, by group."""
    return {g: config[g] if g == "budget" else config[g]["name"] for g in GROUPS}


def plugin_groups(config: Config) -> list[str]:
    """Return those of "env", "reward" and "agent" whose module is a plugin."""
    return [group for group in MODULE_GROUPS if "_source_" in config[group]]
