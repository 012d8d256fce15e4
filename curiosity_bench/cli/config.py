"""From `KEY=VALUE` arguments to a config of plain dicts."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from curiosity_bench.cli.display import notice
from curiosity_bench.errors import UsageError

Config = dict[str, Any]
Overrides = dict[str, str]

GROUPS = ("env", "reward", "agent", "budget")
PATH_KEYS = ("out", "init_from", "env.root", "env.episodes", "env.map")
_CONFIGS = Path(__file__).parents[1] / "configs"
_NO_HM3D = """\
NOTICE: neither env.root nor HM3D_ROOT is set, so this run uses the GENERATED HOUSES, not HM3D,
and is recorded as env=houses. HM3D is licensed and cannot ship with this package. To use it, ask
for access at https://matterport.com/habitat-matterport-3d-research-dataset, download the
train and val splits under one folder, and set HM3D_ROOT to that folder."""


def options(group: str) -> list[str]:
    return sorted(path.stem for path in (_CONFIGS / group).glob("[!_]*.yaml"))


def leaves(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every setting, under its dotted key."""
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def assign(config: Config, key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        config = config.setdefault(section, {})
    config[name] = value


def choices(config: Config) -> Overrides:
    return {g: config[g] if g == "budget" else config[g]["name"] for g in GROUPS}


def parse_overrides(arguments: Sequence[str]) -> Overrides:
    overrides = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not (key and equals and value):
            raise UsageError(f"expected KEY=VALUE, such as reward=3dgs, not {argument!r}.")
        if key in PATH_KEYS and value != "null":
            # Hydra's users quote awkward paths a second time, which is harmless here.
            unquoted = value[1:-1] if value[0] == value[-1] in "'\"" else value
            value = str(Path(unquoted).expanduser().absolute())
        overrides[key] = value.strip("'\"") if key == "env.task" else value
    if overrides.get("env.episodes", "null") != "null":
        overrides.setdefault("eval.episodes", "all")
    return overrides


def find_hm3d(overrides: Overrides) -> Overrides:
    """`env=hm3d` takes its root from `HM3D_ROOT`, and with no root at all becomes `env=houses`."""
    if overrides.get("env") != "hm3d" or overrides.get("env.root", "null") != "null":
        return overrides
    if root := os.environ.get("HM3D_ROOT"):
        return overrides | parse_overrides([f"env.root={root}"])
    if overrides.get("env.episodes", "null") != "null":
        raise UsageError("env.episodes needs the scenes that it names. Set env.root or HM3D_ROOT.")
    notice(_NO_HM3D)
    hm3d, houses = (dict(leaves(_hydra({"env": name}))) for name in ("hm3d", "houses"))
    kept = {key: value for key, value in overrides.items() if key in houses or key not in hm3d}
    return kept | {"env": "houses"}


def compose(overrides: Overrides) -> Config:
    """A drone task brings PPO settings of its own, and no curiosity unless a reward is named."""
    has_task = overrides.get("env.task", "explore") != "explore"
    if has_task:
        overrides = {"reward": "none"} | overrides
    chosen = {group: overrides[group] for group in GROUPS if group in overrides}
    for group, name in chosen.items():
        if name not in options(group):
            raise UsageError(
                f"there is no {group}={name}. Choose from {', '.join(options(group))}."
            )
    defaults = _hydra(chosen)
    known = [key for key, _ in leaves(defaults) if not key.endswith((".name", "._target_"))]
    for key in overrides:
        if key not in (*GROUPS, *known):
            raise UsageError(_unknown_key(key, known, defaults))
    # Paths are the user's text, whatever Hydra's grammar would make of them.
    settings = {key: value for key, value in overrides.items() if key not in PATH_KEYS}
    if has_task:
        settings["+budget/task"] = defaults["budget"]
    config = _hydra(settings)
    for key in PATH_KEYS:
        if overrides.get(key, "null") != "null":
            assign(config, key, overrides[key])
    return config


def _unknown_key(key: str, known: Iterable[str], config: Config) -> str:
    setup = " ".join(f"{group}={name}" for group, name in choices(config).items())
    close = difflib.get_close_matches(key, [*GROUPS, *known], n=3)
    hint = f"Did you mean {' or '.join(close)}?" if close else "See docs/settings.md."
    return f"{key} is not a setting of {setup}. {hint}"


def _hydra(overrides: Overrides) -> Config:
    arguments = [f"{key}={value}" for key, value in overrides.items()]
    try:
        with hydra.initialize_config_dir(str(_CONFIGS), version_base="1.3"):
            composed = hydra.compose("config", arguments)
        config = cast(Config, OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"cannot read {' '.join(arguments)}: {cause}") from error
    # An environment's budget offers `sizes` for agents and rewards to copy. They are no setting.
    del config["sizes"]
    return config
