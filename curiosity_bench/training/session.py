"""Training to the end, with the learning curve, checkpoints and resuming."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from curiosity_bench.errors import ContractError, DivergenceError, UsageError
from curiosity_bench.runs.checkpoints import Checkpoint, save_checkpoint
from curiosity_bench.runs.curve import CurveWriter, Row
from curiosity_bench.runs.folder import CHECKPOINT
from curiosity_bench.runtime import distributed
from curiosity_bench.runtime.launch import rank
from curiosity_bench.runtime.signals import HeldSignals
from curiosity_bench.training import sharing
from curiosity_bench.training.trainer import Trainer

STRETCHES = 10  # of training, for the area under a learning curve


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
    # The same over the episodes that ended in each stretch of training, by its number.
    stretches: dict[str, dict[int, tuple[float, int]]] = field(default_factory=dict)

    def window_mean(self, metric: str) -> float | None:
        """Return the metric's mean over the second half of training, if any episode gave it."""
        total, count = self.window.get(metric, (0.0, 0))
        return total / count if count else None

    def auc(self, metric: str) -> float | None:
        """Return the area under the metric's learning curve: the mean of its stretches' means.

        One mean over all episodes would favour the stretches whose episodes are short.
        """
        means = [total / count for total, count in self.stretches.get(metric, {}).values()]
        return fmean(means) if means else None

    def take_in(self, episodes: list[Row], progress: float) -> Row:
        """Return the means of the episodes' metrics, and add them to the window and the stretches.

        They ended when the share `progress` of training was done.
        """
        means, stretch = {}, min(math.ceil(progress * STRETCHES), STRETCHES)
        for name in dict.fromkeys(name for episode in episodes for name in episode):
            values = [episode[name] for episode in episodes if name in episode]
            means[f"episode/{name}"] = sum(values) / len(values)
            total, count = self.stretches.setdefault(name, {}).get(stretch, (0.0, 0))
            self.stretches[name][stretch] = total + sum(values), count + len(values)
            if progress > 0.5:
                total, count = self.window.get(name, (0.0, 0))
                self.window[name] = total + sum(values), count + len(values)
        return means


@distributed.in_step()
def train(
    trainer: Trainer,
    folder: Path,
    platform: dict[str, Any],
    checkpoint: Checkpoint | None,
    report: Callable[[int], None],
    fingerprints: Callable[[], dict[str, str]] = dict,
    log: Callable[[Row], None] = lambda row: None,
) -> Record:
    """Train to the last step, from `checkpoint` if there is one, and log and save in `folder`.

    `report` gets the step count after each update, and `log` gets every row of the curve, the
    checkpoint's included. A resume counts as exact only if `platform` and what `fingerprints`
    returns are as they were when the checkpoint was saved. Ctrl-C and SIGTERM take effect once the
    update that is under way has been saved.
    """
    settings, record = trainer.settings, Record(platform)
    if checkpoint is not None:
        record = Record(**checkpoint["record"])
        for row in record.curve:
            log(row)
        if checkpoint["trainer"]["steps"] >= settings.total_steps:
            trainer.load_weights(checkpoint["trainer"])
            return record
        state = sharing.own_state(checkpoint["trainer"])
        trainer.load_state_dict(state)
        record.resumes += 1
        record.exact &= all(
            distributed.all_gather(
                platform == record.platform
                and platform.get("device") != "cuda"  # its kernels add in no fixed order
                and state["env"] is not None
                and state.get("fingerprints", {}) == fingerprints()
            )
        )

    def save(state: dict[str, Any]) -> None:
        sharing.require_equal_weights(trainer)
        state = sharing.with_the_others(state)
        if curve:
            save_checkpoint(folder, {"trainer": state, "record": vars(record)})
            curve.flush()

    writer = nullcontext() if rank() else CurveWriter(folder, record.curve)
    with HeldSignals() as held, writer as curve:
        if checkpoint is None:
            save(trainer.state_dict() | {"fingerprints": fingerprints()})
        saved_steps, saved_at = trainer.steps, time.monotonic()
        began = saved_at - record.seconds
        while trainer.steps < settings.total_steps:
            try:
                row, episodes = sharing.pooled(*trainer.update())
            except (DivergenceError, ContractError) as error:
                raise (UsageError if isinstance(error, ContractError) else DivergenceError)(
                    f"training stopped after step {trainer.steps:,}: {str(error).rstrip('.')}. The "
                    f"last good checkpoint, from step {saved_steps:,}, is {folder / CHECKPOINT}."
                ) from error
            record.seconds = time.monotonic() - began
            row |= record.take_in(episodes, trainer.steps / settings.total_steps)
            if curve:
                curve.add({"steps": trainer.steps, "seconds": record.seconds} | row)
                log(record.curve[-1])
            report(trainer.steps)
            is_due = time.monotonic() - saved_at >= settings.checkpoint_seconds
            dues, signals = zip(*distributed.all_gather((is_due, int(held.pending))), strict=True)
            if (dues[0] or any(signals)) and trainer.steps < settings.total_steps:
                save(trainer.state_dict() | {"fingerprints": fingerprints()})
                saved_steps, saved_at = trainer.steps, time.monotonic()
                if any(signals):
                    distributed.all_gather(None)  # none may leave before rank 0 has written
                    held.deliver(max(signals))
        save(trainer.weights())
    return record
