"""`tune`: search a reward's settings, and write the record that a suite reads."""

from curiosity_bench.experiment.config import parse_overrides
from curiosity_bench.sweeps.jobs import Launch
from curiosity_bench.sweeps.schedule import report
from curiosity_bench.sweeps.sweep import parse_options
from curiosity_bench.sweeps.tune import tune
from curiosity_bench.sweeps.tuned import as_typed


def main(
    overrides: list[str],
    suite: str,
    trials: int,
    workers: int | None,
    launcher: str | None,
    launch: list[str],
) -> int:
    """Tune a reward, print each family's best settings and the record's path, and return the
    exit status."""
    where = Launch(workers, launcher, parse_options(launch))
    outcome, written = tune(suite, parse_overrides(overrides), trials, where)
    if not written:
        return report(outcome)
    record, path = written
    for family, search in record.families.items():
        scores, best = [trial.score for trial in search.trials], search.best_score
        usual = "diverged" if scores[0] is None else f"scored {scores[0]:z.2f}"
        print(f"{family}: the best of {len(scores)} scored {best:z.2f}, and the defaults {usual}.")
        print("  " + " ".join(f"{key}={x}" for key, x in as_typed(search.best).items()))
    print(path)
    return 0
