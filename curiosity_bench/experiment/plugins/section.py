"""The section of a config that describes a plugin."""

from dataclasses import dataclass
from typing import Any

import gymnasium

from curiosity_bench.experiment.defaults import from_yaml
from curiosity_bench.experiment.plugins.loading import Plugin
from curiosity_bench.experiment.plugins.settings import defaults
from curiosity_bench.runs.settings import GYMNASIUM_OPTIONS, Config, assign, leaves

_GYMNASIUM_KEYS = ("frame_size", "episode_steps", "read_as")


@dataclass(frozen=True)
class PluginSection:
    """Composes the config section of the plugin `module`, chosen as `group=choice`."""

    group: str
    choice: str
    module: Plugin

    def option(self) -> str:
        """Return the option that Hydra is to choose in the group.

        The group's `_own.yaml` supplies what the plugin's YAML, if any, leaves out.
        """
        written = self.module.yaml
        if written is None:
            return "_own"
        if self.group == "reward" and "defaults" in written:
            is_whole = "stream" in from_yaml({"reward": self.choice})["reward"]
        else:
            is_whole = "defaults" in written or "stream" in written
        return self.choice if is_whole else f"[_own,{self.choice}]"

    def optional_keys(self) -> tuple[str, ...]:
        """Return the keys that may be set, though the section has no default for them."""
        return GYMNASIUM_OPTIONS if issubclass(self.module.kind, gymnasium.Env) else ()

    def complete(self, config: Config, overridden: Any) -> None:
        """Add the constructor's defaults, and what identifies the code, to `config`.

        `overridden` holds the dotted keys that the user has set.
        """
        group, module, written = self.group, self.module, self.module.yaml or {}
        section, declared = config[group], defaults(group, module.kind)
        if group == "env" and "defaults" not in written:
            for name in _GYMNASIUM_KEYS:
                is_declared, is_set = f"env.{name}" in declared, f"env.{name}" in overridden
                is_used = issubclass(module.kind, gymnasium.Env) and not is_declared
                if not (is_used or is_set or name in written):
                    del section[name]
        present = dict(leaves(config))
        for key, value in declared.items():
            if not any(other == key or other.startswith(f"{key}.") for other in present):
                assign(config, key, value)
        main = next(iter(module.sources.values())).relative
        section |= {
            "name": module.name,
            "_target_": f"{main.as_posix()}:{module.kind.__qualname__.rpartition('>.')[2]}",
            "_choice_": self.choice,
            "_source_": module.digest,
        }
