"""Reading and writing a run's config and result, with neither torch nor the run's code."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from curiosity_bench.errors import DamagedError, UsageError
from curiosity_bench.runs.folder import CONFIG, RESULT
from curiosity_bench.runs.settings import MODULE_GROUPS, Config
from curiosity_bench.runtime.documents import read_json, read_yaml
from curiosity_bench.runtime.files import write_text

RESULT_FORMAT = 1
AUC = "_auc"  # ends the name of the area under a metric's learning curve

Score = Annotated[float, Field(allow_inf_nan=False, ge=-1e100, le=1e100)]


class ParentRun(BaseModel):
    """The run that another started from."""

    env: str
    reward: str
    seed: int
    steps: int
    hash: str
    lineage: str | None = None
    privileged: dict[str, list[str]] = {}
    init_from: "ParentRun | None" = None


class Result(BaseModel):
    """The fields of `result.json` that every reader relies on."""

    model_config = ConfigDict(strict=True, extra="allow")
    env: str
    noise: str
    reward: str
    agent: str
    budget: str
    seed: int
    steps: int
    hash: str
    primary_metric: str
    metrics: dict[str, Score | None]
    lineage: str | None = None
    command: str = ""
    novelty: str = ""
    privileged: dict[str, list[str]] = {}
    scenes: dict[str, list[str]] = {}
    own: dict[str, str] = {}
    faults: list[str] = []
    scored_on_training_scenes: bool = False
    evaluation_of: str | None = None
    init_from: ParentRun | None = None

    def fact(self, name: str) -> Any:
        """Return a field that is not declared here, such as `task`, or None if it is absent."""
        return (self.model_extra or {}).get(name)


def read_config(folder: Path) -> Config:
    """Return the settings of the run in `folder`."""
    config = read_yaml(path := folder / CONFIG)
    _require_keys(path, config, ("env", "reward", "agent", "budget"))
    if not all(isinstance(config[g], dict) and "name" in config[g] for g in MODULE_GROUPS):
        raise DamagedError(f"{path} is damaged: its env, reward and agent should each have a name.")
    return config


def read_result(folder: Path) -> dict[str, Any]:
    """Return all of the run's `result.json`. Raises `DamagedError` if it is not a whole result."""
    result = read_json(path := folder / RESULT)
    _require_keys(path, result, ("format", "metrics"))
    if not isinstance(result["format"], int):
        raise DamagedError(f"{path} is damaged: its format is not a number.")
    if result["format"] > RESULT_FORMAT:
        raise UsageError(f"{folder} is from a newer curiosity_bench. Upgrade to read it.")
    try:
        Result.model_validate(result)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise DamagedError(f"{path} is damaged at {key}. {first['msg']}.") from error
    return result


def is_finished(folder: Path, notice: Callable[[str], None]) -> bool:
    """Return whether the run has an intact result. `notice` is told of a damaged one."""
    if not (folder / RESULT).exists():
        return False
    try:
        read_result(folder)
    except DamagedError as error:
        notice(f"WARNING: {error} The run is scored again.")
        return False
    return True


def _require_keys(path: Path, contents: Any, keys: tuple[str, ...]) -> None:
    if not isinstance(contents, dict) or not contents.keys() >= set(keys):
        raise DamagedError(f"{path} is damaged: it should hold {', '.join(keys)}.")


def lineage(result: Mapping[str, Any]) -> str:
    """Return a hash that is equal too for fine-tuned runs whose parents differ only in seed."""
    return result.get("lineage") or result["hash"]


def write_config(folder: Path, config: Config) -> None:
    """Write `config` as the `config.yaml` of the run in `folder`."""
    write_text(folder / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def write_result(folder: Path, result: dict[str, Any]) -> None:
    """Write `result.json`, which marks the run in `folder` as finished."""
    text = json.dumps({"format": RESULT_FORMAT} | result, indent=1, allow_nan=False)
    write_text(folder / RESULT, text + "\n")
