"""Suites: named sets of comparisons, each of which ends in a leaderboard."""

from collections.abc import Sequence
from pathlib import Path

from curiosity_bench.experiment.config import parse_overrides
from curiosity_bench.leaderboard.overall import Entry
from curiosity_bench.leaderboard.publish import Leaderboard, publish
from curiosity_bench.leaderboard.published import published_runs
from curiosity_bench.runs.settings import Overrides
from curiosity_bench.runs.tuning import Record, records_in
from curiosity_bench.runtime.display import notice
from curiosity_bench.sweeps.jobs import Job, Launch, Outcome
from curiosity_bench.sweeps.schedule import carry_out
from curiosity_bench.sweeps.suite_file import Suite, read_suite, settings_in
from curiosity_bench.sweeps.sweep import Axes, apart, combinations, refuse_too_many
from curiosity_bench.sweeps.tasks import plan_tasks
from curiosity_bench.sweeps.tuned import records_for, tuned_rows


def run_suite(
    name: str, axes: Axes, launch: Launch, fresh: bool
) -> tuple[Outcome, Leaderboard | None]:
    """Run the suite `name`, and return its outcome and, if any run finished, its leaderboard.

    `axes` are as in `plan`. If they add a row, it is ranked among the published rows, and baselines
    are read instead of run, unless `fresh` is set.
    """
    axes, out, threads = apart(axes)
    suite, title = read_suite(name), Path(name).stem
    if suite.version == 0:
        notice(f"The suite {title} is a draft. Its tasks may change, so do not cite its scores.")
    added, shared = _added_and_shared(suite, axes)
    records = records_for(name, [out])
    planned = plan_tasks(suite, added, shared, records, fresh) if suite.tasks else []
    jobs = list(dict.fromkeys(job for job, _ in planned)) or plan(suite, axes, records)
    ours = published_runs() if added and not fresh else None
    outcome = carry_out(jobs, out, launch, threads, ours)
    if not outcome.folders:
        return outcome, None
    if absent := _unpublished(planned, outcome):
        notice(f"Not published, and so left out: {', '.join(absent)}. --fresh runs them.")
    edition = f"version {suite.version}" if suite.version else "a draft"
    return outcome, publish(
        outcome.folders,
        out / "leaderboards" / title,
        title=f"{title}, {edition}" if suite.tasks else title,
        failed=[f"{f.job}: {f.message}" for f in outcome.failures],
        published=ours,
        beside="equal" if ours and not suite.tasks else None,
        records=records_in([out]),
        entries=lambda rows: [
            entry._replace(folder=outcome.by_job.get(job))
            for job, entry in planned
            if entry.method not in absent
        ],
    )


def _unpublished(planned: list[tuple[Job, Entry]], outcome: Outcome) -> list[str]:
    """Return the methods that were only looked for, and have no run at all in some task.

    One run is not enough, since the privileged control shares some of its tasks with another row.
    """
    found = {
        (entry.method, entry.task)
        for job, entry in planned
        if job in outcome.by_job or not job.is_optional
    }
    return list(dict.fromkeys(x.method for _, x in planned if (x.method, x.task) not in found))


def _added_and_shared(suite: Suite, axes: Axes) -> tuple[Axes, Axes]:
    """Return the axes that add rows, and those that go to every run, which include the seeds."""
    added = {k: v for k, v in axes.items() if k.split(".")[0] in axes.keys() & {"reward", "agent"}}
    shared = {key: values for key, values in axes.items() if key not in added}
    return added, {"seed": list(map(str, suite.seeds))} | shared


def plan(suite: Suite, axes: Axes, records: Sequence[Record] = ()) -> list[Job]:
    """Return the suite's jobs, with each parent before its children.

    In `axes`, `reward` or `agent` adds a row, which takes that group's keys. Other keys go to every
    run. A row takes the best settings from its reward's record of tuning, if it has one. `seed`
    replaces all the suite's seeds, its `more_seeds` included.
    """
    added, shared = _added_and_shared(suite, axes)
    if suite.tasks:
        return list(
            dict.fromkeys(job for job, _ in plan_tasks(suite, added, shared, records, True))
        )
    base = suite.shared()
    is_pinned = suite.keeps_its_steps(axes)
    rows = [settings_in(row) for row in suite.rows]
    rows = [*map(parse_overrides, combinations(added)), *rows] if added else rows
    rows = tuned_rows(suite, rows, records)
    jobs: dict[tuple[object, ...], Job] = {}

    def add(verb: str, parent: Job | None, own: Overrides, extra: Overrides) -> Job:
        own = {key: value for key, value in own.items() if is_pinned or key != "train.steps"}
        job = Job(own | extra, verb, parent)
        return jobs.setdefault((verb, parent, *sorted(job.overrides.items())), job)

    for extra in map(parse_overrides, combinations(shared)):
        for column in map(settings_in, suite.columns):
            for row in rows:
                parent = add("run", None, base | column | row, extra)
                scoring = {k: v for k, v in extra.items() if k.startswith("eval.")}
                for text in suite.evals:
                    add("eval", parent, settings_in(text), scoring)
                inherited = {
                    k: v
                    for k, v in (base | column).items()
                    if not k.startswith(("reward", "agent"))
                }
                for text in suite.fine_tunings:
                    add(
                        "run",
                        parent,
                        inherited | settings_in(text),
                        {k: v for k, v in extra.items() if not k.startswith("reward")},
                    )
            for text in suite.controls:
                add("run", None, base | column | settings_in(text), extra)
            refuse_too_many(len(jobs))
    planned = list(jobs.values())
    for text, seeds in ({} if "seed" in axes else suite.more_seeds).items():
        alone = suite.model_copy(update={"rows": [text], "controls": []})
        planned += plan(alone, shared | {"seed": list(map(str, seeds))}, records)
    refuse_too_many(len(planned))
    return planned
