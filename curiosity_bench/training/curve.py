"""The learning curve, as `metrics.csv` and TensorBoard events."""

import shutil
from pathlib import Path
from typing import Self

from tensorboard.summary import Writer

from curiosity_bench.files import write_csv

Row = dict[str, float]


class CurveWriter:
    """Starts both logs afresh from `rows`, which cuts them back to a checkpoint, and adds to it."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self._csv, self._rows = folder / "metrics.csv", rows
        shutil.rmtree(folder / "tensorboard", ignore_errors=True)
        self._events = Writer(str(folder / "tensorboard"))
        for row in rows:
            self._add_events(row)
        self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.flush()
        self._events.close()

    def add(self, row: Row) -> None:
        self._rows.append(row)
        self._add_events(row)

    def flush(self) -> None:
        write_csv(self._csv, self._rows)
        self._events.flush()

    def _add_events(self, row: Row) -> None:
        for name, value in row.items():
            if name != "steps":
                self._events.add_scalar(name, value, int(row["steps"]))
