"""From a config to checked settings, an environment, an agent and a reward."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, TypeVar

import gymnasium
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, create_model

from curiosity_bench.contracts import Agent, Environment, Reward, Specs
from curiosity_bench.envs.gym import GymClassEnv, GymSettings
from curiosity_bench.errors import UsageError, located
from curiosity_bench.experiment.composed.section import naming_keys_of
from curiosity_bench.experiment.device import choose_device, place
from curiosity_bench.experiment.memory import bounded_weights, require_room_to_train
from curiosity_bench.experiment.plugins.loading import loaded
from curiosity_bench.experiment.plugins.settings import REQUIRED, parameters
from curiosity_bench.rewards.composed import Part
from curiosity_bench.rollout.hierarchy import HierarchicalAgent
from curiosity_bench.runs.about import about
from curiosity_bench.runs.settings import PARTS, Config, leaves, reward_parts
from curiosity_bench.runtime.devices import CPU
from curiosity_bench.runtime.launch import rank, world_size
from curiosity_bench.runtime.ranges import Count, CountOrZero
from curiosity_bench.runtime.seeds import RandomStream, Seeds
from curiosity_bench.training.goals import GoalTrainer
from curiosity_bench.training.scaling import RewardScaler
from curiosity_bench.training.settings import IntrinsicStream, TrainSettings
from curiosity_bench.training.trainer import Trainer

Checked = TypeVar("Checked")

MAX_EPISODES = 100_000
_SAMPLE_ENVS = 64
_NOT_FOR_CONSTRUCTORS = ("_target_", "_choice_", "_source_", "name", "stream")


@dataclass(frozen=True, kw_only=True)
class EvalSettings:
    """The `eval` section of a config: how a run is scored, and how long a video."""

    episodes: Count
    video_steps: CountOrZero
    auc: bool = False


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The checked settings of a run, apart from those of its environment, agent and reward."""

    seed: Annotated[int, Field(ge=0, lt=2**63)]
    out: str
    device: Literal["auto", "cpu", "cuda"]
    threads: Annotated[int, Field(ge=1, le=1024)] | None
    train: TrainSettings
    eval: EvalSettings


def _check(kind: type[Checked], values: Mapping[str, Any], *section: str) -> Checked:
    try:
        return TypeAdapter(kind).validate_python(values, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (*section, *first["loc"])))
        if first["type"] == "missing":
            raise UsageError(f"{key} has no default, so it must be set.") from error
        raise UsageError(f"{key}={first['input']} is not valid. {first['msg']}.") from error


def check_settings(kind: type[Checked], config: Config, group: str) -> Checked:
    """Return the settings of `config`'s module of `group`, as the dataclass `kind`."""
    values = {key: x for key, x in config[group].items() if key not in _NOT_FOR_CONSTRUCTORS}
    return _check(kind, values, group)


def class_of(config: Config, group: str) -> Any:
    """Return the class that `config` chooses for `group`: "env", "reward" or "agent"."""
    section = config[group]
    is_plugin = "_source_" in section
    return loaded(section).kind if is_plugin else pkgutil.resolve_name(section["_target_"])


def _keywords(group: str, kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the constructor's keyword arguments, checked against its annotations."""
    if lacking := [key for key, value in leaves(values, f"{group}.") if value == REQUIRED]:
        raise UsageError(f"{', '.join(lacking)} has no default, so it must be set.")
    listed = parameters(group, kind)
    if [parameter.name for parameter in listed] == ["settings"]:
        return {"settings": _check(listed[0].annotation, values, group)}
    # By alias, since a field may not be called `_x` or `copy`.
    declared: dict[str, Any] = {
        f"field_{p.name}": (
            _expected(p),
            Field(... if p.default is p.empty else None, alias=p.name),
        )
        for p in listed
    }
    model = create_model(group, __config__=ConfigDict(arbitrary_types_allowed=True), **declared)
    checked = _check(model, values, group)
    return {name: getattr(checked, f"field_{name}") for name in values}


def _expected(parameter: inspect.Parameter) -> Any:
    """Return the type to check against. Without an annotation, a number must stay a number."""
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    return {bool: bool, int: int | float | None, float: float | None}.get(
        type(parameter.default), Any
    )


def _construct(config: Config, group: str, *arguments: Any) -> Any:
    kind, section = class_of(config, group), config[group]
    values = {key: value for key, value in section.items() if key not in _NOT_FOR_CONSTRUCTORS}
    try:
        if issubclass(kind, gymnasium.Env):
            return _wrap(kind, section["name"], values, *arguments)
        with bounded_weights(group):
            return kind(*arguments, **_keywords(group, kind, values))
    except Exception as error:
        if isinstance(error, UsageError) or "_source_" not in section:
            raise
        raise UsageError(f"cannot build {group}={section['name']}. {located(error)}") from error


def _wrap(kind: type, name: str, values: dict[str, Any], num_envs: int) -> Environment:
    """Batch a plain Gymnasium class, as `env=gym` does an id."""
    theirs = {parameter.name for parameter in parameters("env", kind)}
    ours = values.keys() & {field.name for field in fields(GymSettings)} - theirs
    keywords = _keywords("env", kind, {key: values[key] for key in values if key not in ours})
    shared = {key: values[key] for key in (*ours, "frame_size", "episode_steps")}
    settings = _check(GymSettings, {"noise": "none"} | shared | {"id": name}, "env")
    return GymClassEnv(num_envs, settings, kind, keywords)


def make_env(config: Config, num_envs: int) -> Environment:
    """Build a batch of `num_envs` of the environment that `config` describes."""
    return _construct(config, "env", num_envs)


def make_agent(config: Config, specs: Specs, seed: int) -> Agent:
    """Build the config's agent for an environment's `specs`, with first weights from `seed`."""
    _check_pairing(config, "agent", specs)
    with RandomStream(seed):
        agent = _construct(config, "agent", specs)
    _check_pairing(config, "agent", specs, (*agent.needs, *agent.trains_on))
    return agent


def _check_pairing(config: Config, group: str, specs: Specs, needs: Sequence[str] = ()) -> None:
    needs = needs or class_of(config, group).needs
    if missing := [name for name in dict.fromkeys(needs) if name not in specs.channels]:
        raise UsageError(
            f"{group}={config[group]['name']} needs the channels {', '.join(missing)}, "
            f"which env={config['env']['name']} does not offer. Choose another {group}."
        )
    name, kind = config[group]["name"], specs.codec.kind
    if kind not in (kinds := _action_kinds(class_of(config, group))):
        reason = about(group, name).discrete_because
        if "_source_" in config[group] or not reason:
            reason = (
                f'Once its code handles them, add "{kind}" to its class\'s `action_kinds`, as '
                "docs/own_modules.md shows."
            )
        raise UsageError(
            f"{group}={name} takes {' or '.join(kinds)} actions, and this environment's are "
            f"{kind}. {reason}"
        )


def _action_kinds(kind: Any) -> tuple[str, ...]:
    """Return the kinds that a class handles. What ours say does not cover a user's subclass."""
    owner = next(each for each in kind.__mro__ if "action_kinds" in vars(each))
    is_ours, says_ours = (x.__module__.startswith("curiosity_bench.") for x in (kind, owner))
    return ("discrete",) if says_ours and not is_ours else kind.action_kinds


def stream_of(config: Config) -> IntrinsicStream:
    """Return how the trainer is to treat the config's reward, from `reward.stream`."""
    return _check(IntrinsicStream, config["reward"].get("stream", {}), "reward", "stream")


def make_reward(config: Config, specs: Specs, seed: int) -> Reward:
    """Build the config's reward for an environment's `specs`, with first weights from `seed`."""
    if reward_parts(config):
        return _make_composed(config, specs, seed)
    _check_pairing(config, "reward", specs)
    with RandomStream(seed):
        return _construct(config, "reward", specs, seed)


def reward_needs(config: Config) -> tuple[str, ...]:
    """Return the privileged channels that the config's reward, or any part of it, declares."""
    each = (class_of(alone, "reward").needs for alone in reward_parts(config).values() or [config])
    return tuple(dict.fromkeys(name for needs in each for name in needs))


def _make_composed(config: Config, specs: Specs, seed: int) -> Reward:
    parts = []
    for number, (label, alone) in enumerate(reward_parts(config).items()):
        with naming_keys_of(label):
            reward, stream = make_reward(alone, specs, seed + number), stream_of(alone)
        scaler = RewardScaler(stream, config["train"]["intrinsic_discount"], 0)
        parts.append(Part(label, reward, scaler, stream.gain))
    section = config["reward"]
    kind, others = pkgutil.resolve_name(section["_target_"]), (PARTS, *section[PARTS])
    values = {k: x for k, x in section.items() if k not in (*_NOT_FOR_CONSTRUCTORS, *others)}
    return kind(specs, seed, **_keywords("reward", kind, values | {"parts": parts}))


class Experiment:
    """All that a config describes, built and checked before any work starts."""

    def __init__(self, config: Config) -> None:
        self.config = config
        values = {field.name: config[field.name] for field in fields(RunSettings)}
        wants_all = config["eval"]["episodes"] == "all"
        if wants_all:
            values["eval"] = config["eval"] | {"episodes": sys.maxsize}
        self.settings = _check(RunSettings, values)
        self.device = choose_device(self.settings.device, config["budget"])
        self.stream = stream_of(config)
        self.seeds = Seeds.from_run_seed(self.settings.seed).of_rank(rank())
        envs, minibatches = self.settings.train.envs, self.settings.train.minibatches
        if envs % (world_size() * minibatches):
            raise UsageError(
                f"train.envs={envs} must be a multiple of {world_size()} processes times "
                f"train.minibatches={minibatches}."
            )
        self._envs_here = envs // world_size()
        # A small batch tells all about the environment. A large one waits until it is known to fit.
        self.sample_env = self.make_env(min(self._envs_here, _SAMPLE_ENVS))
        if listed := self.sample_env.held_out_count:  # going round would count some episodes twice
            config["eval"]["episodes"] = min(self.settings.eval.episodes, listed)
            self.settings = replace(self.settings, eval=_check(EvalSettings, config["eval"]))
        elif wants_all:
            raise UsageError("eval.episodes=all needs a list of episodes. Set env.episodes.")
        if self.settings.eval.episodes > MAX_EPISODES:
            raise UsageError(f"eval.episodes must be at most {MAX_EPISODES:,}.")
        is_continuous = self.sample_env.specs.codec.kind == "continuous"
        if is_continuous and self.settings.train.uniform_mix.start:
            raise UsageError("train.uniform_mix.start must be 0 with continuous actions.")
        self.agent = make_agent(config, self.sample_env.specs, self.seeds.agent)
        if isinstance(self.agent, HierarchicalAgent):
            GoalTrainer.check(self.agent, self.settings.train)
        self.provenance = self.sample_env.provenance()

    @functools.cached_property
    def env(self) -> Environment:
        """Return this process's training environments, which are built on first use."""
        is_sample = self._envs_here == self.sample_env.num_envs
        return self.sample_env if is_sample else self.make_env(self._envs_here)

    def require_room(self) -> None:
        """Refuse to train if the environments and their rollouts cannot fit in memory."""
        training = self.settings.train
        steps = training.rollout_steps if training.steps else 1
        device = self.device if self.agent.runs_on_cuda else CPU
        require_room_to_train(
            self.make_env, self.agent, self.reward, self._envs_here, steps, device
        )

    @functools.cached_property
    def reward(self) -> Reward:
        """Return the reward.

        It is built on first use, since a scripted agent's run drops one that might not fit.
        """
        return make_reward(self.config, self.sample_env.specs, self.seeds.reward)

    def move_to_device(self) -> None:
        """Move the agent and the reward to the run's device, if they can run there."""
        place(self.agent, self.reward, self.device, insists=self.settings.device == "cuda")

    def make_trainer(self) -> Trainer:
        """Build the trainer that suits the agent, and start the training environments."""
        others = self.reward, self.stream, self.settings.train, self.seeds
        if isinstance(self.agent, HierarchicalAgent):
            return GoalTrainer(self.env, self.agent, *others)
        return Trainer(self.env, self.agent, *others)

    def make_env(self, num_envs: int) -> Environment:
        """Build a new batch of `num_envs` of this experiment's environment."""
        return make_env(self.config, num_envs)
