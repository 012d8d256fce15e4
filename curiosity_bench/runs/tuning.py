"""The record of a reward's tuning, which `tune` writes, and suites and leaderboards read."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from curiosity_bench.errors import DamagedError
from curiosity_bench.runs.about import CONFIGS
from curiosity_bench.runtime.documents import read_json
from curiosity_bench.runtime.files import write_text

TUNING = "tuning"
"""The folder of records, within `out` or the package. It has a folder for each suite."""

PACKAGED = CONFIGS.parent / TUNING


class Trial(BaseModel):
    """One setting, and its mean normalised score. That is None if a run diverged."""

    settings: dict[str, Any]
    score: float | None


class Search(BaseModel):
    """The trials for one family of observations, and the environments that it is reported in."""

    envs: list[str]
    trials: list[Trial]
    best: dict[str, Any]
    first_hashes: list[str] = []  # of the first trial's runs, which tell what code they had

    @property
    def best_score(self) -> float:
        """Return the highest score of the trials that did not diverge."""
        return max(trial.score for trial in self.trials if trial.score is not None)


class Record(BaseModel):
    """A reward's searches by family. `code` and `design` tell when it is out of date."""

    format: Literal[1] = 1
    reward: str
    code: str | None  # the digest of a user's reward
    design: str  # the digest of the suite's tuning seeds and tasks
    sampler: str
    families: dict[str, Search]

    def search_behind(self, env: str, settings: Mapping[str, Any]) -> Search | None:
        """Return the search that chose a run's `settings` in `env`, if any did."""
        if (settings.get("reward.name"), settings.get("reward._source_")) != (
            self.reward,
            self.code,
        ):
            return None
        for search in self.families.values():
            if env in search.envs and all(settings.get(k) == x for k, x in search.best.items()):
                return search
        return None


def read_record(path: Path) -> Record:
    """Return the record in the file `path`."""
    try:
        return Record.model_validate(read_json(path))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise DamagedError(f"{path} is damaged at {key}. {first['msg']}.") from error


def records_in(folders: Iterable[Path], suite: str | None = None) -> list[Record]:
    """Return the records under each of `folders`, and then our own, of one `suite` or of all."""
    homes = [*(folder / TUNING for folder in folders), PACKAGED]
    paths = (path for home in homes for path in sorted(home.glob("*/*.json")))
    return [read_record(path) for path in paths if suite in (None, path.parent.name)]


def write_record(path: Path, record: Record) -> None:
    """Write `record` to the file `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, json.dumps(record.model_dump(), indent=1) + "\n")
