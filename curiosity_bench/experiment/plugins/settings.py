"""A plugin's settings and their defaults, read from its constructor."""

import dataclasses
import inspect
import typing
from collections.abc import Iterator
from typing import Any

import gymnasium
from pydantic_core import PydanticSerializationError, to_jsonable_python

from curiosity_bench.errors import UsageError
from curiosity_bench.runs.settings import leaves

REQUIRED = "???"
_GIVEN = {"env": 1, "reward": 2, "agent": 1}  # the constructor's leading arguments
_EMPTY = inspect.Parameter.empty


def parameters(group: str, kind: type) -> list[inspect.Parameter]:
    """Return the parameters of the class `kind` that are settings, not given by the trainer."""
    try:
        listed = list(inspect.signature(kind, eval_str=True).parameters.values())
    except NameError as error:
        raise UsageError(f"cannot read the annotations of {kind.__name__}: {error}.") from error
    if issubclass(kind, gymnasium.Env):
        listed = [parameter for parameter in listed if parameter.name != "render_mode"]
    else:
        listed = listed[_GIVEN[group] :]
    return [p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def defaults(group: str, kind: type) -> dict[str, Any]:
    """Return the default of each setting by its dotted key, or `REQUIRED` if it has none."""
    listed = parameters(group, kind)
    is_one_class = [parameter.name for parameter in listed] == ["settings"]
    found: dict[str, Any] = {}
    for parameter in listed:
        key = group if is_one_class else f"{group}.{parameter.name}"
        found |= dict(_defaults(key, parameter.annotation, parameter.default))
    for reserved in ("name", "stream"):
        if f"{group}.{reserved}" in found:
            raise UsageError(f"{group}.{reserved} is taken. Give your setting another name.")
    return found


def own_keys(group: str, kind: type) -> set[str]:
    """Return the keys of the settings that the class `kind` does not inherit from one of ours."""
    ours = (base for base in kind.__mro__ if base.__module__.startswith("curiosity_bench."))
    return defaults(group, kind).keys() - {key for base in ours for key in defaults(group, base)}


def _defaults(key: str, annotation: Any, default: Any) -> Iterator[tuple[str, Any]]:
    if default is _EMPTY and dataclasses.is_dataclass(annotation):
        hints = typing.get_type_hints(annotation)
        for field in dataclasses.fields(annotation):
            made = field.default_factory
            value = field.default if made is dataclasses.MISSING else made()
            value = _EMPTY if value is dataclasses.MISSING else value
            yield from _defaults(f"{key}.{field.name}", hints[field.name], value)
    elif default is _EMPTY:
        yield key, REQUIRED
    else:
        try:
            yield from leaves({key: to_jsonable_python(default)})
        except (PydanticSerializationError, TypeError):
            return  # such as a class: it keeps its default, which the hashed source holds
