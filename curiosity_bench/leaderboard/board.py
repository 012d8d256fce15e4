"""From run folders to ranked tables, which a leaderboard and a report are both written from."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from curiosity_bench.errors import UsageError
from curiosity_bench.leaderboard.overall import Entry, Standing, standings
from curiosity_bench.leaderboard.rows import Row, pool
from curiosity_bench.leaderboard.runs import read_runs
from curiosity_bench.leaderboard.tables import Table, TableGroup, arrange, place_of
from curiosity_bench.runs.settings import leaves
from curiosity_bench.runs.tuning import Record, records_in


class Board(NamedTuple):
    """Ranked tables, any overall ranking, and notes on what was not counted."""

    table_groups: list[TableGroup]
    standings: list[Standing]
    notes: list[str]

    @property
    def tables(self) -> list[Table]:
        """Return the tables of all the groups."""
        return [table for table_group in self.table_groups for table in table_group.tables]

    @property
    def ranked(self) -> list[tuple[Table, Row]]:
        """Return every row with its table, in order."""
        return [(table, row) for table in self.tables for row in table.rows]

    @property
    def overall_rows(self) -> set[Row]:
        """Return the rows that count towards an overall score."""
        return {row for standing in self.standings for row in standing.rows}

    def counts_overall(self, table_group: TableGroup) -> bool:
        """Return whether the group's task is one of those in the overall score."""
        rows = (row for table in table_group.tables for row in table.rows)
        return not self.overall_rows.isdisjoint(rows)


def gather(
    roots: Sequence[Path],
    *,
    metric: str | None = None,
    failed: Sequence[str] = (),
    published: Path | None = None,
    beside: Literal["equal", "all"] | None = None,
    records: Sequence[Record] | None = None,
    entries: Callable[[Sequence[Row]], Sequence[Entry]] = lambda rows: (),
) -> Board:
    """Read and rank the runs under `roots`.

    `metric` replaces the primary one for the runs that have it, and `failed` describes jobs that
    failed. Runs in the folder `published` are marked so, and `beside` adds its rows to the tables
    that they fit: "all" of them, or those of "equal" steps and defaults. `records` of tuning are
    by default those under `roots`. `entries` gives the runs of an overall score.
    """
    found = read_runs(roots, metric)
    if not found.runs:
        where = ", ".join(map(str, roots))
        raise UsageError(" ".join([f"there is no finished run in {where}.", *found.notes[:3]]))
    if metric and all(run.metric != metric for run in found.runs):
        offered = dict.fromkeys(name for run in found.runs for name in run.result.metrics)
        raise UsageError(f"no run has the metric {metric}. Choose from {', '.join(offered)}.")
    rows = pool(found.runs)
    if beside and published:
        rows = _with_published(rows, published, metric, takes_all=beside == "all")
    records = records_in(roots) if records is None else records
    for row in rows:
        row.is_published = any(run.folder.parent == published for run in row.runs)
        settings = dict(leaves(row.config or {})) if records else {}
        searches = (record.search_behind(row.result.env, settings) for record in records)
        row.search = max(filter(None, searches), key=lambda x: len(x.trials), default=None)
    table_groups = arrange(rows, found.unfinished)
    ranking, incomplete = standings(entries(rows), rows)
    failures = [f"Failed: {line}" for line in failed]
    return Board(table_groups, ranking, [*failures, *incomplete, *found.notes])


def _with_published(
    rows: list[Row], folder: Path, metric: str | None, takes_all: bool
) -> list[Row]:
    """Return `rows`, and the rows in `folder` that are scored as one of them is.

    One of `rows` that was read from there gives way to the same with all its seeds.
    """
    own = [row for row in rows if any(run.folder.parent != folder for run in row.runs)]
    envs, hashes = {row.result.env for row in rows}, {row.result.hash for row in own}
    paths = sorted(path for path in folder.iterdir() if path.name.partition("-")[0] in envs)
    lengths: dict[tuple, set[int]] = {}
    for row in rows:
        lengths.setdefault(place_of(row), {0}).update(row.lengths)  # a script has no steps
    return own + [
        row
        for row in pool(read_runs(paths, metric).runs)
        if row.result.hash not in hashes
        and (steps := lengths.get(place_of(row)))
        and (takes_all or (row.lengths & steps and (row.is_scripted or not row.earlier_defaults)))
    ]
