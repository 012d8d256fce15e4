"""Tuning a reward with Optuna, on a suite's tuning seeds and tasks.

The sampler is seeded and is asked in rounds of a fixed size. So the same command proposes the same
trials, finds their finished runs, and goes on from there: it needs no database to resume.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution

from curiosity_bench.errors import UsageError, cannot_write
from curiosity_bench.experiment.config import compose
from curiosity_bench.runs.records import read_result
from curiosity_bench.runs.settings import Overrides
from curiosity_bench.runs.tuning import TUNING, Record, Search, Trial, write_record
from curiosity_bench.sweeps.jobs import Job, Launch, Outcome
from curiosity_bench.sweeps.schedule import carry_out
from curiosity_bench.sweeps.search_space import defaults_of, search_space, untried_choices
from curiosity_bench.sweeps.suite_file import Suite, Task, read_suite, settings_in
from curiosity_bench.sweeps.sweep import apart
from curiosity_bench.sweeps.tuned import as_typed, design_of

MAX_TRIALS = 1000
_ROUND = 4  # trials of a family that run side by side; the first round is not guided
# Every choice is tried within this many trials. It is fixed, so a longer search extends a shorter.
_COVERED_BY = 12


class _Family:
    """The search for one family of observations.

    Its first trial is the reward's defaults in its first task, since all its tasks share a setting.
    """

    def __init__(self, name: str, suite: Suite, reward: Overrides) -> None:
        assert suite.tuning
        self._seeds, self._shared = suite.tuning.seeds, suite.shared() | {"eval.video_steps": "0"}
        self._tasks = [task for task in suite.tuning.tasks.values() if task.family == name]
        self._reward = reward
        config = compose(self._shared | settings_in(self._tasks[0].settings) | reward)
        values, self.section = defaults_of(config), config["reward"]
        self._fixed = {key: values[key] for key in reward if key != "reward"}
        self._space = search_space(config, reward)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=_ROUND)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._study.enqueue_trial({key: values[key] for key in self._space})
        self._envs = sorted({compose(each)["env"]["name"] for each in suite.reported(name)})
        self._asked: list[tuple[optuna.Trial, dict[str, Any], dict[Job, Task]]] = []
        self._trials: list[Trial] = []
        self._first_hashes: list[str] = []

    def ask(self, count: int) -> Iterator[Job]:
        """Propose `count` more trials, and yield their runs."""
        for _ in range(count):
            trial = self._propose()
            tried = {
                key: _rounded(x, self._space[key]) if trial.number else x
                for key, x in trial.params.items()
            }
            jobs = {
                Job(
                    self._shared | variant | self._reward | as_typed(tried) | {"seed": str(n)}
                ): task
                for task in self._tasks
                for variant in task.variants().values()
                for n in self._seeds
            }
            self._asked.append((trial, self._fixed | tried, jobs))
            yield from jobs

    def _propose(self) -> optuna.Trial:
        """Return the sampler's next trial, changed to take any choice that can wait no longer.

        Left alone, TPE can miss a choice altogether. A list too long to cover is left to it.
        """
        earlier = [each.settings for each in self._trials] + [each for _, each, _ in self._asked]
        trial, left = self._study.ask(self._space), _COVERED_BY - len(earlier)
        overdue = {
            key: choices[0]
            for key, choices in untried_choices(self._space, earlier).items()
            if 0 < len(choices) == left and trial.params[key] not in choices
        }
        if not overdue:
            return trial
        # A trial cannot be edited, so it is withdrawn. The sampler ignores those that failed.
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        self._study.enqueue_trial(trial.params | overdue)
        return self._study.ask(self._space)

    def tell(self, outcome: Outcome) -> None:
        """Score the trials that were asked for. One that diverged counts, and cannot be best."""
        for trial, settings, jobs in self._asked:
            score = None
            if jobs.keys() <= outcome.by_job.keys():
                scores = (
                    task.normalised(_score(outcome.by_job[job])) for job, task in jobs.items()
                )
                score = fmean(scores)
                if not trial.number:
                    self._first_hashes = [read_result(outcome.by_job[job])["hash"] for job in jobs]
            # Told of a failure, the sampler would not learn to keep away.
            self._study.tell(trial, -1.0 if score is None else score)
            self._trials.append(Trial(settings=settings, score=score))
        self._asked = []

    def search(self) -> Search:
        """Return the trials so far. Of equal scores, the earliest is best."""
        finished = [trial for trial in self._trials if trial.score is not None]
        if not finished:
            raise UsageError("every trial diverged. Check the reward with `check` and `run`.")
        best = max(finished, key=lambda trial: trial.score or 0.0)
        return Search(
            envs=self._envs,
            trials=self._trials,
            best=best.settings,
            first_hashes=self._first_hashes,
        )


def _rounded(value: Any, values: BaseDistribution) -> Any:
    return float(f"{value:.3g}") if isinstance(values, FloatDistribution) else value


def _score(folder: Path) -> float:
    result = read_result(folder)
    if (score := result["metrics"][result["primary_metric"]]) is None:
        raise UsageError(
            f"{folder} has no score for {result['primary_metric']}. Give it more steps."
        )
    return score


def tune(
    name: str, overrides: Overrides, trials: int, launch: Launch
) -> tuple[Outcome, tuple[Record, Path] | None]:
    """Tune the reward that `overrides` name for the suite `name`, with `trials` for each family.

    Return the last round's outcome and, unless a run failed, the record and its path.
    """
    axes, out, threads = apart({key: [value] for key, value in overrides.items()})
    reward, suite = {key: overrides[key] for key in axes}, read_suite(name)
    if source := suite.tuned_by:
        raise UsageError(f"the suite {name} takes its settings from --suite {source.suite}.")
    if not suite.tuning:
        raise UsageError(f"the suite {name} has no tuning seeds and tasks.")
    if not 1 <= trials <= MAX_TRIALS:
        raise UsageError(f"--trials must be from 1 to {MAX_TRIALS:,}.")
    if "reward" not in reward:
        raise UsageError("name the reward to tune, as in reward=icm or reward=mine.py:Mine.")
    if others := [key for key in reward if key.partition(".")[0] != "reward"]:
        raise UsageError(
            f"tune cannot set {others[0]}: every reward gets the suite's own tuning seeds, tasks "
            "and PPO settings. For others, give a suite file with --suite."
        )
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    families = {kind: _Family(kind, suite, reward) for kind in suite.tuning.families}
    for done in range(0, trials, _ROUND):
        count = min(_ROUND, trials - done)
        jobs = [job for family in families.values() for job in family.ask(count)]
        outcome = carry_out(jobs, out, launch, threads)
        if any(not failure.has_diverged for failure in outcome.failures):
            return outcome, None
        for family in families.values():
            family.tell(outcome)
    section = next(iter(families.values())).section
    record = Record(
        reward=section["name"],
        code=section.get("_source_"),
        design=design_of(suite),
        sampler=f"TPE, Optuna {optuna.__version__}",
        families={kind: family.search() for kind, family in families.items()},
    )
    path = out / TUNING / Path(name).stem / f"{quote(record.reward, safe='+')}.json"
    try:
        write_record(path, record)
    except OSError as error:
        raise cannot_write(path, error) from error
    return outcome, (record, path)
