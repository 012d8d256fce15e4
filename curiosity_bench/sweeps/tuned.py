"""How a suite's rows get the settings that `tune` chose."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from curiosity_bench.errors import UsageError
from curiosity_bench.experiment.config import compose
from curiosity_bench.experiment.identity import short_hash
from curiosity_bench.runs.settings import Overrides
from curiosity_bench.runs.tuning import Record, records_in
from curiosity_bench.runtime.display import notice
from curiosity_bench.sweeps.suite_file import Suite, read_suite


def design_of(suite: Suite) -> str:
    """Return a digest of all that the suite's tuning trials depend on, apart from the reward."""
    # Defaults are left out, so that a new key in suite files outdates no record.
    fields = {"version", "settings", "steps", "tuning"}
    design = suite.model_dump(include=fields, exclude_defaults=True)
    return short_hash(json.dumps(design, sort_keys=True))


def as_typed(settings: Mapping[str, Any]) -> Overrides:
    """Return `settings` as they would be typed."""
    return {key: json.dumps(value, ensure_ascii=False) for key, value in settings.items()}


def records_for(name: str, folders: Sequence[Path] = ()) -> list[Record]:
    """Return the records that the suite `name` reads: those under `folders`, and then our own."""
    source = read_suite(name).tuned_by
    return records_in(folders, Path(source.suite if source else name).stem)


def tuned_rows(suite: Suite, rows: list[Overrides], records: Sequence[Record]) -> list[Overrides]:
    """Return rows of a suite without tasks, each with its reward's best settings under its own."""
    if not (source := suite.tuned_by):
        return [next(iter(tuned_settings(suite, x, records).values()), {}) | x for x in rows]
    other = read_suite(source.suite)
    if not other.tuning or source.family not in other.tuning.families:
        raise UsageError(f"tuned_by names the family {source.family}, which {source.suite} lacks.")
    if seeds := suite.reported_seeds().intersection(other.tuning.seeds):
        raise UsageError(f"seed {min(seeds)} cannot be reported, since {source.suite} tunes on it.")
    return [tuned_settings(other, x, records).get(source.family, {}) | x for x in rows]


def tuned_settings(suite: Suite, row: Overrides, records: Sequence[Record]) -> dict[str, Overrides]:
    """Return the best settings of the row's reward by family, from the first record that fits."""
    if not records or "reward" not in row:
        return {}
    reward = compose({"reward": row["reward"]})["reward"]
    namesakes = [record for record in records if record.reward == reward["name"]]
    for record in namesakes:
        if record.code == reward.get("_source_") and record.design == design_of(suite):
            return {family: as_typed(search.best) for family, search in record.families.items()}
    if namesakes:
        notice(
            f"reward={reward['name']} runs untuned: its code or the suite has changed since `tune`."
        )
    return {}
