"""The settings that `tune` searches: the same few for every reward, and those that it declares."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from curiosity_bench.errors import UsageError
from curiosity_bench.experiment.build import class_of, stream_of
from curiosity_bench.runs.settings import Config, leaves, reward_parts

_STREAM = {
    "reward.stream.scaling": ["centred", "prioritised", "deviation", "return"],
    "reward.stream.gain": (0.01, 1.0),
    "reward.stream.episodic": [True, False],
}
_PLAIN = bool | int | float | str | None
_RATE_FACTOR = 10  # either way from the default


def defaults_of(config: Config) -> dict[str, Any]:
    """Return the config's settings by dotted key, with all of the stream's."""
    return dict(leaves(asdict(stream_of(config)), "reward.stream.")) | dict(leaves(config))


def search_space(config: Config, fixed: Container[str] = ()) -> dict[str, BaseDistribution]:
    """Return a distribution for each key that is not `fixed`. Each includes the config's value."""
    defaults, space = defaults_of(config), dict[str, Any](_STREAM)
    parts = {f"reward.{label}.": alone for label, alone in reward_parts(config).items()}
    for prefix, alone in (parts or {"reward.": config}).items():
        if _is_positive(rate := alone["reward"].get("learning_rate")):
            defaults[f"{prefix}learning_rate"] = float(rate)
            space[f"{prefix}learning_rate"] = rate / _RATE_FACTOR, rate * _RATE_FACTOR
        if not isinstance(declared := class_of(alone, "reward").search_space, dict):
            raise UsageError("`search_space` must be a dict, from each setting to its values.")
        space |= {f"{prefix}{key}": values for key, values in declared.items()}
    if unknown := [key for key in space if key not in defaults]:
        raise UsageError(f"`search_space` names {unknown[0]}, which is not a setting.")
    return {k: _distribution(k, x, defaults[k]) for k, x in space.items() if k not in fixed}


def untried_choices(
    space: Mapping[str, BaseDistribution], trials: Sequence[Mapping[str, Any]]
) -> dict[str, list[Any]]:
    """Return, for each key that has a list of choices, those that none of `trials` took."""
    return {
        key: [x for x in values.choices if all(trial[key] != x for trial in trials)]
        for key, values in space.items()
        if isinstance(values, CategoricalDistribution)
    }


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < float("inf")


def _distribution(key: str, values: Any, default: Any) -> BaseDistribution:
    if isinstance(values, list) and all(isinstance(x, _PLAIN) for x in (*values, default)):
        return CategoricalDistribution(list(dict.fromkeys([*values, default])))
    is_range = isinstance(values, tuple) and len(values) == 2 and isinstance(default, float)
    if is_range and all(map(_is_positive, (*values, default))):
        return FloatDistribution(min(*values, default), max(*values, default), log=True)
    raise UsageError(
        f"`search_space` cannot search {key}={default} over {values}. Give a list of numbers or "
        "words, or (low, high) for a setting that is a positive float."
    )
