"""Training to the end, with the learning curve, checkpoints and resuming."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from curiosity_bench import ranks
from curiosity_bench.errors import DivergenceError, UsageError
from curiosity_bench.files import replacing
from curiosity_bench.launch import process_number
from curiosity_bench.training import sharing
from curiosity_bench.training.curve import CurveWriter, Row
from curiosity_bench.training.trainer import Trainer

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_FORMAT = 1


@dataclass
class Record:
    """What a checkpoint keeps about the run so far."""

    platform: dict[str, Any]  # all that must stay the same for a resume to be bit-exact
    seconds: float = 0.0
    resumes: int = 0
    exact: bool = True
    curve: list[Row] = field(default_factory=list)
    # The sum and the count of each metric, over episodes that ended in the second half.
    window: dict[str, tuple[float, int]] = field(default_factory=dict)

    def window_mean(self, metric: str) -> float | None:
        total, count = self.window.get(metric, (0.0, 0))
        return total / count if count else None


def load_checkpoint(folder: Path) -> dict[str, Any]:
    path = folder / CHECKPOINT
    try:
        checkpoint = torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # torch raises half a dozen types for a damaged file
        raise UsageError(
            f"cannot read {path} ({type(error).__name__}). Restore it, or delete the run folder "
            "to train again."
        ) from error
    if checkpoint["format"] > CHECKPOINT_FORMAT:
        raise UsageError(f"{path} is from a newer curiosity_bench. Upgrade to read it.")
    return checkpoint


@ranks.in_step()
def train(
    trainer: Trainer,
    folder: Path,
    platform: dict[str, Any],
    checkpoint: dict[str, Any] | None,
    report: Callable[[int], None],
) -> Record:
    """Carry on from `checkpoint`, if there is one. `report` gets the step count."""
    settings, record = trainer.settings, Record(platform)
    if checkpoint is not None:
        record = Record(**checkpoint["record"])
        if checkpoint["trainer"]["steps"] >= settings.total_steps:
            trainer.load_weights(checkpoint["trainer"])
            return record
        trainer.load_state_dict(sharing.own_state(checkpoint["trainer"]))
        record.resumes += 1
        record.exact &= platform == record.platform and checkpoint["trainer"]["env"] is not None
        record.exact &= platform.get("device") != "cuda"  # its kernels add in no fixed order

    def save(state: dict[str, Any]) -> None:
        sharing.require_equal_weights(trainer)
        state = sharing.with_the_others(state)
        if not curve:
            return
        curve.flush()
        with replacing(folder / CHECKPOINT) as partial:
            contents = {"format": CHECKPOINT_FORMAT, "trainer": state, "record": vars(record)}
            torch.save(contents, partial)

    with nullcontext() if process_number() else CurveWriter(folder, record.curve) as curve:
        if checkpoint is None:
            save(trainer.state_dict())
        saved_steps, saved_at = trainer.steps, time.monotonic()
        began = saved_at - record.seconds
        while trainer.steps < settings.total_steps:
            try:
                row, episodes = sharing.pooled(*trainer.update())
            except DivergenceError as error:
                raise DivergenceError(
                    f"training stopped after step {trainer.steps:,}: {error}. The last good "
                    f"checkpoint, from step {saved_steps:,}, is {folder / CHECKPOINT}."
                ) from error
            record.seconds = time.monotonic() - began
            row = {"steps": trainer.steps, "seconds": record.seconds} | row
            for name in dict.fromkeys(name for episode in episodes for name in episode):
                values = [episode[name] for episode in episodes if name in episode]
                row[f"episode/{name}"] = sum(values) / len(values)
                if 2 * trainer.steps > settings.total_steps:
                    total, count = record.window.get(name, (0.0, 0))
                    record.window[name] = total + sum(values), count + len(values)
            if curve:
                curve.add(row)
            report(trainer.steps)
            is_due = ranks.each(time.monotonic() - saved_at >= settings.checkpoint_seconds)[0]
            if is_due and trainer.steps < settings.total_steps:
                save(trainer.state_dict())
                saved_steps, saved_at = trainer.steps, time.monotonic()
        save(trainer.weights())
    return record
