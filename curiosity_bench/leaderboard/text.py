"""This module formats a leaderboard as CSV, as Markdown and for a terminal."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from curiosity_bench.leaderboard.board import Board
from curiosity_bench.leaderboard.overall import Standing
from curiosity_bench.leaderboard.rows import Row
from curiosity_bench.leaderboard.statistics import Interval
from curiosity_bench.leaderboard.tables import Table, TableGroup

METHOD = (
    "Scores are interquartile means (IQM) over seeds, with 95% bootstrap intervals. With under ten "
    "seeds those are too narrow, and with two or three they are just the mean and range. "
    "\"Beats next\" is the chance that one of a row's seeds beats one of the next-ranked row's."
)
COUNTED = {
    True: "This task counts towards the overall score.",
    False: "This task is no part of the overall score.",
}
OVERALL = (
    "Each run's score is put on a scale from random actions (0) to its task's ceiling (1). These "
    "are the interquartile means over all tasks and seeds, with 95% stratified bootstrap intervals."
    " They leave out the best and the worst quarter of the runs, so a method that learns only a "
    "few of the tasks scores about 0, and its place among those near 0 means little."
)


class Cell(NamedTuple):
    """A table's cell has text to show, and may have a number to sort by."""

    text: str
    number: float | None = None  # to sort by
    aside: str = ""  # such as an interval, which a page may put on a line of its own

    def __str__(self) -> str:
        return f"{self.text} {self.aside}" if self.aside else self.text


def csv_row(table: Table, row: Row) -> dict[str, Any]:
    """Return a row's CSV fields by column name, made safe to open in a spreadsheet."""
    # Without the #, a spreadsheet would read 123e45678901 as a number.
    fields = row_fields(table, row) | {"hash": f"#{row.result.hash}"}
    return for_spreadsheets(fields)


def row_fields(table: Table, row: Row) -> dict[str, Any]:
    """Return a row's fields by column name."""
    result = row.result
    return {
        **{
            name: getattr(result, name)
            for name in ("env", "noise", "reward", "agent", "budget", "steps")
        },
        "metric": table.metric,
        "iqm": row.iqm,
        **_ends("ci", row.interval),
        "mean": fmean(row.scores),
        "seeds": len(row.runs),
        "normalised": row.normalised,
        "noise_free_share": row.kept,
        **_ends("noise_free_share", row.kept_interval),
        "beats_next": row.beats_next,
        "missing_seeds": " ".join(map(str, row.missing)),
        "privileged": " ".join(row.privileged),
        "novelty": result.novelty,
        "marks": "; ".join(row.marks),
        "details": row.details,
        "table": table.title,
        "hash": result.hash,
        "privileged_in_evaluation": " ".join(row.privileged_in_evaluation),
    }


def _ends(name: str, interval: Interval | None) -> dict[str, float | None]:
    return dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))


def for_spreadsheets(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a CSV's `fields` without rounding noise, and with no text that reads as a formula."""
    return {name: _inert(value) for name, value in fields.items()}


def _inert(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.12g}")
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+@-]|[\t\r]", value) else value


def figure(value: float | None, interval: Interval | None = None, form: str = "z.2f") -> Cell:
    """Return the cell of a `value` and its `interval`, each written in `form`."""
    span = f"({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    return Cell("") if value is None else Cell(f"{value:{form}}", value, span)


def columns(table: Table) -> dict[str, list[Cell]]:
    """Return the table's cells by column heading, leaving out columns that would be empty."""

    # With under four seeds, nothing is trimmed and the bootstrap reaches both ends.
    summary = "IQM" if any(len(row.runs) > 3 for row in table.rows) else "mean and range"

    def cells(rank: Cell, row: Row) -> dict[str, Cell]:
        missing = f" (missing seed {', '.join(map(str, row.missing))})" if row.missing else ""
        return {
            "Rank": rank,
            "Method": Cell(row.name),
            f"{table.metric} ({summary})": figure(row.iqm, row.interval),
            f"Normalised, {table.scale}": figure(row.normalised),
            "Keeps": figure(row.kept, row.kept_interval, "z.0%"),
            "Beats next": figure(row.beats_next, form=".0%"),
            "Seeds": Cell(f"{len(row.runs)}{missing}", len(row.runs)),
            "Steps": Cell(f"{row.result.steps:,}", row.result.steps),
            "Novelty": Cell(row.result.novelty.removeprefix("none")),
            "Privileged": Cell(", ".join(row.privileged)),
            "In evaluation": Cell(", ".join(row.privileged_in_evaluation)),
            "Notes": Cell(", ".join(row.marks)),
        }

    ranks = _ranks([row.iqm if row.is_ranked else None for row in table.rows])
    return _filled([cells(rank, row) for rank, row in zip(ranks, table.rows, strict=True)])


def _ranks(scores: Sequence[float | None]) -> list[Cell]:
    """Return the ranks of `scores`, which run from the best down. Equal ones share a rank."""
    places = (None if score is None else 1 + scores.index(score) for score in scores)
    return [Cell(str(place or "–"), place) for place in places]


def _filled(rows: Sequence[dict[str, Cell]]) -> dict[str, list[Cell]]:
    whole = {name: [row[name] for row in rows] for name in rows[0]}
    return {name: column for name, column in whole.items() if any(cell.text for cell in column)}


def overall_fields(standing: Standing) -> dict[str, Any]:
    """Return a method's fields in `overall.csv`, made safe to open in a spreadsheet."""
    fields: dict[str, Any] = {"reward": standing.method, "score": standing.overall.value}
    fields |= _ends("ci", standing.overall.interval)
    for name, half in (("noise_free", standing.noise_free), ("noisy", standing.noisy)):
        fields |= {name: half and half.value} | _ends(name, half and half.interval)
    fields |= {
        "seeds": min(map(len, standing.scores)),  # a row may have others, which do not count
        "trials": min(row.trials for row in standing.rows),
        "privileged": " ".join(standing.privileged),
        "marks": "; ".join(standing.marks),
    }
    return for_spreadsheets(fields)


def overall_columns(standings: Sequence[Standing]) -> dict[str, list[Cell]]:
    """Return the overall ranking's cells by column heading."""

    def cells(rank: Cell, standing: Standing) -> dict[str, Cell]:
        fields = overall_fields(standing)
        # The number of tuning trials has its own column.
        notes = (mark for mark in standing.marks if not mark.startswith("tuned in"))
        return {
            "Rank": rank,
            "Method": Cell(standing.method),
            "Overall": figure(*standing.overall),
            "Without noise": figure(*standing.noise_free),
            "With noise": figure(*standing.noisy or (None,)),
            "Seeds": Cell(str(fields["seeds"]), fields["seeds"]),
            "Tuning trials": Cell(str(fields["trials"]), fields["trials"]),
            "Privileged": Cell(fields["privileged"].replace(" ", ", ")),
            "Notes": Cell(", ".join(notes)),
        }

    ranks = _ranks([x.overall.value if x.rows[0].is_ranked else None for x in standings])
    return _filled([cells(*pair) for pair in zip(ranks, standings, strict=True)])


def noise_columns(table_group: TableGroup) -> dict[str, list[Cell]]:
    """Return one column per noise: each method's score, and its share of the noise-free one."""

    def cell(row: Row | None) -> Cell:
        if row is None:
            return Cell("not run")
        return Cell(
            f"{row.iqm:z.2f}" + (f" ({row.kept:z.0%})" if row.kept is not None else ""), row.iqm
        )

    methods = table_group.methods()
    names = [Cell(next(filter(None, rows)).name) for rows in methods]
    by_noise = {
        t.noise: [cell(rows[i]) for rows in methods] for i, t in enumerate(table_group.tables)
    }
    return {"Method": names} | by_noise


def _escaped(text: str) -> str:
    """Escape text for Markdown. An underscore inside a word is no emphasis, so it stays."""
    special = r"[\\`*\[\]|~#$!&<>]|(?<![^\W_])_|_(?![^\W_])|:(?=//)"
    return re.sub(special, lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


def _markdown_table(table: dict[str, list[Cell]]) -> str:
    rows = [
        list(table),
        *(list(map(str, row)) for row in zip(*table.values(), strict=True)),
    ]
    header, *body = ("| " + " | ".join(map(_escaped, row)) + " |" for row in rows)
    return "\n".join([header, "|---" * len(table) + "|", *body])


def markdown(title: str, board: Board, caveat: str = "") -> str:
    """Return the whole `board` as Markdown, with any `caveat` above the overall ranking."""
    table_groups, standings, notes = board
    parts = [f"# {_escaped(title)}", METHOD]
    if standings:
        about = _escaped(caveat) + "\n\n" + OVERALL if caveat else OVERALL
        parts += ["## Overall", about, _markdown_table(overall_columns(standings))]
    for table_group in table_groups:
        parts.append(f"## {_escaped(table_group.title)}")
        if standings:
            parts.append(COUNTED[board.counts_overall(table_group)])
        if len(table_group.tables) > 1:
            parts += [
                "Scores by noise, with the share kept:",
                _markdown_table(noise_columns(table_group)),
            ]
        for table in table_group.tables:
            parts += [f"### Noise: {_escaped(table.noise)}", _markdown_table(columns(table))]
    if notes:
        parts += ["## Not counted", "\n".join(f"- {_escaped(note)}" for note in notes)]
    return "\n\n".join(parts) + "\n"


def plain(board: Board, most_rows: int) -> str:
    """Return the tables as aligned text for a terminal, with up to `most_rows` rows of each.

    An overall ranking comes last, so that it stays in sight.
    """
    parts = []
    for table in board.tables:
        wanted = ("Rank", "Method", table.metric, "Keeps", "Seeds", "Privileged", "Notes")
        chosen = {name: cells for name, cells in columns(table).items() if name.startswith(wanted)}
        parts.append(_aligned(table.title, chosen, most_rows))
    if board.standings:
        parts.append(_aligned("Overall", overall_columns(board.standings), len(board.standings)))
    return "\n\n".join(parts)


def _aligned(title: str, table: dict[str, list[Cell]], most_rows: int) -> str:
    shown = [[name, *map(str, cells[:most_rows])] for name, cells in table.items()]
    padded = [[text.ljust(max(map(len, column))) for text in column] for column in shown]
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    if (more := len(table["Method"]) - most_rows) > 0:
        lines.append(f"and {more} more")
    return "\n".join(re.sub(r"[\x00-\x1f]", " ", line) for line in [title, *lines])
