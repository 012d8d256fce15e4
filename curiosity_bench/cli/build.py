"""From a config to checked settings, an environment, an agent and a reward."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, create_model

from curiosity_bench.cli.config import Config
from curiosity_bench.contracts import Agent, Environment, Reward, Specs
from curiosity_bench.errors import UsageError
from curiosity_bench.ranges import Count, CountOrZero
from curiosity_bench.seeding import RandomStream, Seeds
from curiosity_bench.training.settings import IntrinsicStream, TrainSettings

Checked = TypeVar("Checked")

_NOT_FOR_CONSTRUCTORS = ("_target_", "name", "stream")


@dataclass(frozen=True, kw_only=True)
class EvalSettings:
    episodes: Count
    video_steps: CountOrZero


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    out: str
    device: Literal["auto", "cpu"]
    threads: Annotated[int, Field(ge=1, le=1024)] | None
    train: TrainSettings
    eval: EvalSettings


def _check(kind: type[Checked], values: Mapping[str, Any], *section: str) -> Checked:
    try:
        return TypeAdapter(kind).validate_python(values, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (*section, *first["loc"])))
        raise UsageError(f"{key}={first['input']} is not valid. {first['msg']}.") from error


def _construct(config: Config, group: str, *arguments: Any) -> Any:
    target = pkgutil.resolve_name(config[group]["_target_"])
    values = {
        key: value for key, value in config[group].items() if key not in _NOT_FOR_CONSTRUCTORS
    }
    parameters = list(inspect.signature(target, eval_str=True).parameters.values())[
        len(arguments) :
    ]
    if [parameter.name for parameter in parameters] == ["settings"]:
        return target(*arguments, _check(parameters[0].annotation, values, group))
    declared: dict[str, Any] = {
        p.name: (
            Any if p.annotation is p.empty else p.annotation,
            ... if p.default is p.empty else p.default,
        )
        for p in parameters
    }
    model = create_model(group, __config__=ConfigDict(protected_namespaces=()), **declared)
    return target(*arguments, **dict(_check(model, values, group)))


def make_env(config: Config, num_envs: int) -> Environment:
    return _construct(config, "env", num_envs)


def make_reward(config: Config, specs: Specs, seed: int) -> Reward:
    with RandomStream(seed):
        return _construct(config, "reward", specs, seed)


class Experiment:
    """All that a config describes, built and checked before any work starts."""

    def __init__(self, config: Config) -> None:
        self.config = config
        values = {field.name: config[field.name] for field in fields(RunSettings)}
        wants_all = config["eval"]["episodes"] == "all"
        if wants_all:
            values["eval"] = config["eval"] | {"episodes": sys.maxsize}
        self.settings = _check(RunSettings, values)
        self.stream = _check(
            IntrinsicStream, config["reward"].get("stream", {}), "reward", "stream"
        )
        self.seeds = Seeds.from_run_seed(self.settings.seed)
        self.env = self.make_env(self.settings.train.envs)
        if listed := self.env.held_out_count:  # going round would count some episodes twice
            config["eval"]["episodes"] = min(self.settings.eval.episodes, listed)
            self.settings = replace(self.settings, eval=_check(EvalSettings, config["eval"]))
        elif wants_all:
            raise UsageError("eval.episodes=all needs a list of episodes. Set env.episodes.")
        self._check_pairing("agent")
        with RandomStream(self.seeds.agent):
            self.agent: Agent = _construct(config, "agent", self.env.specs)
        if self.agent.needs and not self.agent.is_scripted:
            raise UsageError(
                f"agent={config['agent']['name']} learns, so it may not read the privileged "
                f"channels {', '.join(self.agent.needs)}."
            )
        self.provenance = self.env.provenance()

    @functools.cached_property
    def reward(self) -> Reward:
        """Built on first use, since a scripted agent's run drops a reward that might not fit."""
        self._check_pairing("reward")
        return make_reward(self.config, self.env.specs, self.seeds.reward)

    def make_env(self, num_envs: int) -> Environment:
        return make_env(self.config, num_envs)

    def _check_pairing(self, group: str) -> None:
        needs = pkgutil.resolve_name(self.config[group]["_target_"]).needs
        if missing := [name for name in needs if name not in self.env.specs.channels]:
            raise UsageError(
                f"{group}={self.config[group]['name']} needs the channels {', '.join(missing)}, "
                f"which env={self.config['env']['name']} does not offer. Choose another {group}."
            )
