"""What a suite's YAML file holds, and reading it."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from curiosity_bench.errors import UsageError
from curiosity_bench.experiment.catalogue import options
from curiosity_bench.experiment.config import parse_overrides
from curiosity_bench.runs.about import CONFIGS
from curiosity_bench.runs.settings import Overrides
from curiosity_bench.runtime.documents import read_yaml


class Task(BaseModel):
    """One task of an overall score. It is run as it is, and again with the settings `noise`."""

    model_config = ConfigDict(extra="forbid")
    family: str  # of observations; a reward is tuned once for each
    settings: str
    noise: str = ""
    control: str = ""  # a privileged row, which shows that the task can be learned
    floor: FiniteFloat  # the score of random actions
    ceiling: FiniteFloat

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if self.ceiling <= self.floor:
            raise ValueError("the ceiling must be above the floor")
        return self

    def variants(self) -> dict[bool, Overrides]:
        """Return its settings without noise, and with noise if it has any, by whether they do."""
        quiet = settings_in(self.settings)
        return {False: quiet} | ({True: quiet | settings_in(self.noise)} if self.noise else {})

    def normalised(self, score: float) -> float:
        """Return `score` on a scale from the floor (0) to the ceiling (1)."""
        return (score - self.floor) / (self.ceiling - self.floor)


class Tuning(BaseModel):
    """What `tune` scores a setting on, apart from all that the suite reports."""

    model_config = ConfigDict(extra="forbid")
    seeds: list[int] = Field(min_length=1)
    tasks: dict[str, Task] = Field(min_length=1)

    @property
    def families(self) -> list[str]:
        """Return the families of its tasks, each of which gets a search of its own."""
        return list(dict.fromkeys(task.family for task in self.tasks.values()))


class TunedBy(BaseModel):
    """The search of another suite, whose best settings a suite's rewards take."""

    model_config = ConfigDict(extra="forbid")
    suite: str
    family: str


class Suite(BaseModel):
    """The contents of a suite file, whose settings are written as on the command line."""

    model_config = ConfigDict(extra="forbid")
    about: str = ""
    version: int = Field(1, ge=0)  # 0 is a draft
    settings: str = ""
    steps: int | None = Field(None, ge=0)
    seeds: list[int] = Field(min_length=1)
    columns: list[str] = Field([""], min_length=1)
    tasks: dict[str, Task] = {}  # in place of columns, for an overall score
    tuning: Tuning | None = None
    tuned_by: TunedBy | None = None  # in place of tuning
    rows: list[str] = Field(min_length=1)
    more_seeds: dict[str, list[int]] = {}  # for the rows whose seeds disagree the most
    evals: list[str] = []  # of each row's agent
    fine_tunings: list[str] = []  # likewise
    controls: list[str] = []  # rows that nothing follows

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.steps is None and not self.tasks:
            raise ValueError("it needs steps, or else tasks")
        without_tasks = {"columns", "evals", "fine_tunings", "more_seeds"}
        if self.tasks and self.model_fields_set & without_tasks:
            raise ValueError("tasks cannot go with columns, evals, fine_tunings or more_seeds")
        if self.tuned_by and (self.tasks or self.tuning):
            raise ValueError("tuned_by cannot go with tasks or tuning")
        for row, seeds in self.more_seeds.items():
            if row not in self.rows:
                raise ValueError(f"more_seeds names {row!r}, which is not one of the rows")
            if not seeds or set(seeds) & set(self.seeds):
                raise ValueError(f"more_seeds must give {row!r} seeds that the suite lacks")
        if self.tuning and self.reported_seeds().intersection(self.tuning.seeds):
            raise ValueError("a reported seed cannot be a tuning seed too")
        families = {task.family for task in self.tasks.values()}
        if self.tuning and self.tasks and families != set(self.tuning.families):
            raise ValueError("the tuning tasks must have the same families as the tasks")
        if self.tuning and not self.tasks and len(self.tuning.families) > 1:
            raise ValueError("columns share one setting, so the tuning tasks need one family")
        return self

    def reported_seeds(self) -> set[int]:
        """Return every seed that any of its rows runs."""
        return set(self.seeds).union(*self.more_seeds.values())

    def reported(self, family: str) -> list[Overrides]:
        """Return the settings of each task or column that takes the `family`'s tuned settings."""
        tasks = [task.settings for task in self.tasks.values() if task.family == family]
        return [self.shared() | settings_in(text) for text in tasks or self.columns]

    def keeps_its_steps(self, axes: Mapping[str, list[str]]) -> bool:
        """Return False if `axes` name another budget, which has its own idea of steps."""
        own = [self.shared().get("budget", "cpu")]
        return axes.get("budget", own) == own

    def shared(self) -> Overrides:
        """Return the settings that all its runs start from."""
        steps = {} if self.steps is None else {"train.steps": str(self.steps)}
        return settings_in(self.settings) | steps


def read_suite(name: str) -> Suite:
    """Read and check the suite `name`, which is a built-in name or the path of a YAML file."""
    is_ours = name in options("suite")
    path = CONFIGS / "suite" / f"{name}.yaml" if is_ours else Path(name).expanduser()
    if not path.is_file():
        ours = ", ".join(options("suite"))
        raise UsageError(f"there is no suite {name}. Choose from {ours}, or give a YAML file.")
    try:
        return Suite.model_validate(read_yaml(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "it"
        raise UsageError(f"in {path}, {where} is not valid. {first['msg']}.") from error


def settings_in(text: str) -> Overrides:
    """Return the settings of `text`, which is written as on the command line."""
    try:
        return parse_overrides(shlex.split(text))
    except ValueError as error:
        raise UsageError(f"cannot read {text!r}: {error}.") from error
