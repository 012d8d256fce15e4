"""From run folders to `leaderboard.csv`, `leaderboard.md` and `index.html`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from curiosity_bench.errors import UsageError
from curiosity_bench.leaderboard import text
from curiosity_bench.leaderboard.board import gather
from curiosity_bench.leaderboard.page import page
from curiosity_bench.leaderboard.records import seed_records
from curiosity_bench.leaderboard.rows import Row
from curiosity_bench.leaderboard.tables import Table
from curiosity_bench.runs.frames import as_frame
from curiosity_bench.runtime.files import write_csv, write_text

if TYPE_CHECKING:
    from pandas import DataFrame

_PRINTED_ROWS = 30


@dataclass(frozen=True)
class Leaderboard:
    """A written leaderboard, with the path of its web `page`. It prints as tables."""

    page: Path
    rows: list[dict[str, Any]] = field(repr=False)  # those of the CSV
    notes: list[str]  # on what was not counted
    text: str = field(repr=False)
    _ranked: Sequence[tuple[Table, Row]] = field(default=(), repr=False, compare=False)
    overall: Sequence[dict[str, Any]] = field(default=(), repr=False)  # the rows of overall.csv

    @property
    def table(self) -> "DataFrame":
        """Return the rows as a pandas data frame, with the CSV's columns and order."""
        return as_frame(text.row_fields(table, row) for table, row in self._ranked)

    @property
    def seeds(self) -> "DataFrame":
        """Return a data frame with a line for each run. Its `row` is an index into `table`."""
        each = (seed_records(*pair, number) for number, pair in enumerate(self._ranked))
        return as_frame(record for records in each for record in records)

    def __str__(self) -> str:
        return self.text


def publish(
    roots: Sequence[Path],
    out: Path,
    *,
    title: str = "Leaderboard",
    media_mb: float = 20,
    links: Mapping[str, str] | None = None,
    caveat: str = "",
    **options: Any,
) -> Leaderboard:
    """Rank the runs under `roots`, and write the CSVs, the Markdown and the page to `out`.

    `media_mb` bounds the page's maps and videos, and `links` gives it addresses by their text. A
    `caveat` stands above the overall ranking. The `options` are those of `gather`.
    """
    if not 0 <= media_mb <= 1000:
        raise UsageError("--media-mb must be from 0 to 1000.")
    board = gather(roots, **options)
    flat = [text.csv_row(table, row) for table, row in board.ranked]
    overall = [text.overall_fields(standing) for standing in board.standings]
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".lock"):  # two processes may finish one suite together
            write_csv(out / "leaderboard.csv", flat)
            write_text(out / "leaderboard.md", text.markdown(title, board, caveat))
            html = page(title, board, int(media_mb * 1e6), links or {}, caveat)
            write_text(out / "index.html", html)
            if overall:
                write_csv(out / "overall.csv", overall)
            else:
                (out / "overall.csv").unlink(missing_ok=True)  # an earlier leaderboard's
    except OSError as error:
        raise UsageError(f"cannot write the leaderboard to {out}: {error}.") from error
    printed = text.plain(board, _PRINTED_ROWS)
    return Leaderboard(out / "index.html", flat, board.notes, printed, board.ranked, overall)
