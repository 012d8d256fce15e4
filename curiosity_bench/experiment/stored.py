"""Using a stored run again: its settings and, once it has finished, its weights."""

import contextlib
import functools
import shlex
from collections.abc import Callable, Mapping
from operator import getitem
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from curiosity_bench.contracts import Agent, Reward, UsageError
from curiosity_bench.errors import DamagedError
from curiosity_bench.experiment.catalogue import options
from curiosity_bench.experiment.composed.expression import PRODUCT, SUM, Expression, Term
from curiosity_bench.experiment.config import compose
from curiosity_bench.experiment.device import gpus_suffice
from curiosity_bench.experiment.plugins.loading import load
from curiosity_bench.runs.checkpoints import load_checkpoint
from curiosity_bench.runs.folder import CONFIG, RESULT, SOURCE
from curiosity_bench.runs.migrations import NEUTRAL
from curiosity_bench.runs.records import read_config, read_result
from curiosity_bench.runs.settings import (
    GYMNASIUM_OPTIONS,
    Config,
    Overrides,
    assign,
    is_keyword,
    key_when_alone,
    leaves,
    names,
    plugin_groups,
    reward_parts,
)
from curiosity_bench.runtime.display import notice

CAMERA_KEYS = ("env.frame_size", "env.rgbd_scale", "env.aspect", "env.convolve")
"""The settings of the agent's camera or view, which goes with it into other scenes."""

AGENT_SWITCHES = ("agent.linear_read", "agent.read_goal", "agent.goals", "agent.obstacle_odds")
"""The settings of a trained agent that may change without its weights doing so."""

_OF_THE_ROOT = ("env.episodes", "env.skip_episodes", "env.skip", "env.held_out_scenes")
_NAMED_WEIGHTS = 4


class StoredSettings:
    """The settings of the run in the folder `path`, finished or not."""

    def __init__(self, path: str) -> None:
        self.folder = Path(path).expanduser().absolute()
        if not (self.folder / CONFIG).is_file():
            raise UsageError(
                f"{path} is not a run folder: it has no {CONFIG}. `run` prints the folder."
            )
        self.config = read_config(self.folder)

    def choice(self, group: str) -> str:
        """Return the argument that picks the run's module of `group` as it was.

        For a plugin whose file has changed, that is the run's own copy.
        """
        if group not in plugin_groups(self.config):
            return names(self.config)[group]
        section, copy = self.config[group], self.folder / SOURCE / group
        if group != "reward" or not (parts := reward_parts(self.config)):
            return _as_it_was(group, section, copy)
        terms = []
        for label, alone in parts.items():
            part = alone[group]
            choice = _as_it_was(group, part, copy / label) if "_source_" in part else part["name"]
            terms.append(Term(choice, label))  # a copy may have another name than the original
        return str(Expression(PRODUCT if PRODUCT in section["name"] else SUM, tuple(terms)))

    def copy_settings(
        self, config: Config, overrides: Overrides, applies: Callable[[str], bool]
    ) -> None:
        """Copy the run's settings into `config`, so that it outlives new keys and moved code.

        Only keys for which `applies` is true, and which are not in `overrides`, are copied.
        """
        is_same_env = config["env"]["name"] == self.config["env"]["name"]
        neutral = {k: x for k, x in NEUTRAL.items() if is_same_env or not k.startswith("env.")}
        for key in [*dict(leaves(config)), *self._without_defaults(config, overrides)]:
            if key in overrides or not applies(key) or (key.endswith("_") and not is_keyword(key)):
                continue
            try:
                assign(config, key, functools.reduce(getitem, key.split("."), self.config))
            except (KeyError, TypeError):
                if (alone := key_when_alone(config, key)) in neutral:
                    assign(config, key, neutral[alone])

    def _without_defaults(self, config: Config, overrides: Overrides) -> list[str]:
        """Return the run's keys that a Gymnasium task has only once set, if `config` is of it."""
        own, env = self.config["env"], config["env"]
        if env["name"] != own["name"] or ("env.id" in overrides and env["id"] != own.get("id")):
            return []
        is_class, present = "_source_" in env, dict(leaves(config))
        return [
            key
            for key, _ in leaves(own, "env.")
            if key not in present and (is_keyword(key) or (is_class and key in GYMNASIUM_OPTIONS))
        ]

    def restored(self, overrides: Overrides) -> Config:
        """Return its config as today's code reads it, with `overrides` laid over it."""
        config = compose({group: self.choice(group) for group in names(self.config)} | overrides)
        self.copy_settings(config, overrides, lambda _: True)
        return config


class StoredRun(StoredSettings):
    """A finished run, with its result and its weights."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        advice = f"python -m curiosity_bench resume {shlex.quote(str(path))}"
        if not (self.folder / RESULT).is_file():
            raise UsageError(f"{path} is not finished. To finish it: {advice}")
        try:
            self.result = read_result(self.folder)
        except DamagedError as error:
            raise DamagedError(f"{error} To score it again: {advice}") from error
        if "evaluation_of" in self.result:
            raise UsageError(
                f"{path} holds no agent. It scores the run {self.result['evaluation_of']}."
            )

    def reopen(self, overrides: Overrides, verb: str, changeable: tuple[str, ...]) -> Config:
        """Return the run's config with `overrides` laid over it.

        They may set only `changeable` and the keys under them. `verb` is for the error message.
        """
        for key in overrides:
            if key not in changeable and key.split(".")[0] not in changeable:
                raise UsageError(
                    f"{verb} cannot change {key}; only {', '.join(changeable)} and their keys."
                )
        kept = {group: self.choice(group) for group in names(self.config).keys() - overrides.keys()}
        config = compose(dict(sorted(kept.items())) | overrides)
        named = overrides.keys() & {"env", "reward"}
        replaced = [group for group in named if config[group]["name"] != self.config[group]["name"]]

        def applies(key: str) -> bool:
            if key == "env.apples":
                return overrides.get("env.task", "apples") == "apples"
            if key in _OF_THE_ROOT and "env.root" in overrides:
                return False
            if key in ("env.skip_episodes", "env.held_out_scenes") and "env.episodes" in overrides:
                return False
            return key.split(".")[0] not in replaced or key in (*CAMERA_KEYS, "env.task")

        self.copy_settings(config, overrides, applies)
        if "device" not in overrides:  # the one that gave its scores, if this machine has it
            config["device"] = self.result["platform"]["device"] if gpus_suffice() else "cpu"
        return config

    def load_weights(self, agent: Agent, reward: Reward | None = None) -> None:
        """Load the run's final weights into `agent`, and into `reward` if it is given."""
        if agent.pretrained_sha256 != self.result.get("pretrained_sha256"):
            raise UsageError(
                f"{self.folder.name} was trained with other pretrained weights than this agent "
                "loads. Check agent.frame.dino."
            )
        saved = load_checkpoint(self.folder)["trainer"]
        for part, module in (("agent", agent), ("reward", reward)):
            if module is not None and (misfits := load_into(module, saved[part])):
                raise UsageError(
                    f"the {part}'s weights in {self.folder.name} do not fit: {misfits}. Use the "
                    f"same {part}, sizes and kind of environment."
                )

    def as_parent(self) -> dict[str, Any]:
        """Return what a run that starts from this one records about it."""
        fields = (
            *("env", "task", "reward", "privileged", "seed", "steps", "hash", "lineage"),
            *("policy_sha256", "init_from"),
        )
        kept = {name: self.result[name] for name in fields if name in self.result}
        return {"run": self.folder.name} | kept


def _as_it_was(group: str, section: Mapping[str, Any], copy: Path) -> str:
    """Return the choice of the plugin in `section`, or of its `copy` if its code has changed."""
    original = section["_choice_"]
    for choice in (original, f"{copy}/{section['_target_']}"):
        with contextlib.suppress(UsageError):
            if load(group, choice).digest == section["_source_"]:
                return choice
        if original in options(group):
            break  # its settings come from its YAML
    notice(f"The code of {group}={section['name']} has changed. The run's own is in {copy}.")
    return original


def load_into(module: nn.Module, saved: Mapping[str, Any]) -> str:
    """Load `saved` into `module`, and return a few of the weights that did not fit, if any."""
    misfits = _load(module, saved)
    more = len(misfits) - _NAMED_WEIGHTS
    return "; ".join(misfits[:_NAMED_WEIGHTS]) + (f"; and {more} more" if more > 0 else "")


def _load(module: nn.Module, saved: Mapping[str, Any]) -> list[str]:
    """Load `saved` into `module`, and describe each weight that did not fit."""
    misshapen = [
        f"{name} is {list(saved[name].shape)}, not {list(own.shape)}"
        for name, own in module.state_dict().items()
        if isinstance(own, Tensor) and name in saved and saved[name].shape != own.shape
    ]
    if misshapen:
        return misshapen
    missing, unexpected = module.load_state_dict(saved, strict=False)
    return [f"{name} is missing" for name in missing] + [
        f"{name} has no place" for name in unexpected
    ]
