"""This module renders a leaderboard as one self-contained HTML file."""

import base64
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.ticker import MaxNLocator

from curiosity_bench.leaderboard import text
from curiosity_bench.leaderboard.board import Board
from curiosity_bench.leaderboard.commands import command_of
from curiosity_bench.leaderboard.curves import curve_of
from curiosity_bench.leaderboard.styles import styles
from curiosity_bench.leaderboard.tables import Table
from curiosity_bench.runs.folder import MAP, VIDEO
from curiosity_bench.runtime.documents import read_yaml

_DETAILED_ROWS = 20  # of each table get curves, pictures and a place in the matrix
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 700, 12, 290  # of a chart's axes
_TICKS = MaxNLocator(6, steps=[1, 2, 5, 10])
_MEDIA = {MAP: "image/png", VIDEO: "video/mp4"}
_HERE = Path(__file__).parent


def page(
    title: str, board: Board, media_bytes: int, links: Mapping[str, str], caveat: str = ""
) -> str:
    """Return the HTML page of `board`, with `links` as addresses by their text.

    Embedded maps and videos take at most `media_bytes`. A `caveat` heads the overall ranking.
    """
    # The overall score's tasks come first, and then the broadest comparisons.
    table_groups = sorted(
        board.table_groups,
        key=lambda x: (not board.counts_overall(x), -sum(len(t.rows) for t in x.tables)),
    )
    tables = [table for table_group in table_groups for table in table_group.tables]
    media, omitted = _media(tables, media_bytes)
    engine = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return engine.get_template("page.html").render(
        title=title,
        table_groups=table_groups,
        tables=tables,
        notes=board.notes,
        standings=board.standings,
        counts_overall=board.counts_overall,
        links=links,
        caveat=caveat,
        media=media,
        omitted=omitted,
        glossary=read_yaml(_HERE / "glossary.yaml"),
        styles=styles(row.name for table in tables for row in table.rows),
        scores=_scores(board, tables),
        text=text,
        columns=_columns,
        command_of=command_of,
        chart=_chart,
        matrix=_matrix,
        detailed=_DETAILED_ROWS,
        zip=zip,
    )


def _columns(table: Table) -> dict[str, list[text.Cell]]:
    """Return the table's columns, with the next-ranked row named, since sorting moves it."""
    columns = text.columns(table)
    for place, (row, below) in enumerate(itertools.pairwise(table.rows)):
        if row.beats_next is not None:
            cells = columns["Beats next"]
            cells[place] = cells[place]._replace(aside=f"over {below.name}")
    return columns


def _scores(board: Board, tables: Sequence[Table]) -> list[list[Any]]:
    """Return each table's title, its metric, and each method's name and scores by task and seed."""
    overall = [[standing.rows[0].name, standing.scores] for standing in board.standings]
    each = [[t.title, t.metric, [[row.name, [row.scores]] for row in t.rows]] for t in tables]
    return [["Overall", "normalised", overall], *each]


def _matrix(table: Table) -> list[tuple[str, list[float | None]]]:
    rows = table.rows[:_DETAILED_ROWS]
    return [(row.name, [row.beats(other) for other in rows]) for row in rows]


def _chart(table: Table) -> dict[str, Any] | None:
    curves = [(row, curve) for row in table.rows[:_DETAILED_ROWS] if (curve := curve_of(row))]
    curves = [(row, curve) for row, curve in curves if curve.metric == curves[0][1].metric]
    if not curves:
        return None
    last = max(max(row.result.steps, 1) for row, _ in curves)
    lowest, highest = min(c.low.min() for _, c in curves), max(c.high.max() for _, c in curves)
    levels = _TICKS.tick_values(min(lowest, 0), max(highest, min(lowest, 0) + 1e-3))

    def across(steps: Any) -> Any:
        return np.interp(steps, (0, last), (_LEFT, _RIGHT))

    def up(values: Any) -> Any:
        return np.interp(values, (levels[0], levels[-1]), (_BOTTOM, _TOP))

    def points(steps: np.ndarray, values: np.ndarray) -> str:
        return " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(across(steps), up(values), strict=True))

    lines = [
        {
            "name": row.name,
            "middle": points(curve.steps, curve.middle),
            "band": points(
                np.r_[curve.steps, curve.steps[::-1]], np.r_[curve.low, curve.high[::-1]]
            ),
        }
        for row, curve in curves
    ]
    return {
        "metric": curves[0][1].metric,
        "lines": lines,
        "levels": [(f"{up(level):.1f}", f"{level:g}") for level in levels],
        "marks": [
            (f"{across(s):.1f}", f"{s:,.0f}") for s in _TICKS.tick_values(0, last) if s <= last
        ],
    }


def _media(tables: Sequence[Table], budget: int) -> tuple[dict[Any, dict[str, str]], int]:
    """Return each row's pictures as data URLs, and how many did not fit in `budget` bytes.

    They come from a row's first seed, which is not chosen for its score. Maps come before videos,
    and every table's first row before any second.
    """
    ranked = [t.rows[rank] for rank in range(_DETAILED_ROWS) for t in tables if rank < len(t.rows)]
    media: dict[Any, dict[str, str]] = {}
    omitted = 0
    for name, kind in _MEDIA.items():
        for row in ranked:
            path = row.runs[0].folder / name
            if not path.is_file():
                continue
            if (size := path.stat().st_size * 4 // 3) > budget:
                omitted += 1
                continue
            budget -= size
            encoded = base64.b64encode(path.read_bytes()).decode()
            media.setdefault(row, {})[name] = f"data:{kind};base64,{encoded}"
    return media, omitted
