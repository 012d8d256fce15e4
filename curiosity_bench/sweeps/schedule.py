"""Seeing a batch through: parents first, on past failures, and waiting for other processes."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

from curiosity_bench.errors import UsageError
from curiosity_bench.runtime.display import notice
from curiosity_bench.runtime.process import available_cores
from curiosity_bench.sweeps.clusters import Cluster, Ray, Submitit
from curiosity_bench.sweeps.jobs import Failure, Job, Launch, Outcome
from curiosity_bench.sweeps.pool import Pool, Request

MAX_JOBS = 10_000
_CLUSTER_WORKERS = 100


def share_cores(cores: int, jobs: int, workers: int | None, threads: int | None) -> tuple[int, int]:
    """Return the number of workers and the threads for each, choosing whichever is None.

    Workers come first, since runs side by side are quicker than threads within one.
    """
    workers = min(workers or max(cores // (threads or 1), 1), jobs)
    return workers, threads or max(cores // workers, 1)


def _sizes(launch: Launch, jobs: int, threads: str | None) -> tuple[int, int]:
    if launch.workers is not None and launch.workers < 1:
        raise UsageError("--workers must be at least 1.")
    if threads not in (None, "null") and not (str(threads).isdecimal() and int(str(threads))):
        raise UsageError(f"threads={threads} is not valid. In a batch it must be one number.")
    wanted = None if threads in (None, "null") else int(str(threads))
    if launch.launcher in ("slurm", "ray"):
        return min(launch.workers or _CLUSTER_WORKERS, jobs), wanted or 1
    return share_cores(available_cores(), jobs, launch.workers, wanted)


def _engine(launch: Launch, workers: int, threads: int, logs: Path) -> Pool | Cluster:
    match launch.launcher:
        case None if launch.options:
            raise UsageError("--launch needs --launcher.")
        case None:
            return Pool(workers, threads)
        case "slurm" | "local" as kind:
            return Submitit(kind, workers, threads, launch.options, logs)
        case "ray":
            return Ray(workers, threads, launch.options)
    raise UsageError(f"there is no launcher {launch.launcher}. Choose from slurm, local, ray.")


def _batches(jobs: Sequence[Job]) -> list[list[Job]]:
    """Return the jobs of each request.

    The seeds of an optional experiment share one, since finding their hash is what takes the time.
    """
    batches: dict[object, list[Job]] = {}
    for job in jobs:
        experiment = frozenset(item for item in job.overrides.items() if item[0] != "seed")
        batches.setdefault(experiment if job.is_optional else job, []).append(job)
    return list(batches.values())


def carry_out(
    jobs: Sequence[Job],
    out: Path,
    launch: Launch,
    threads: str | None,
    published: Path | None = None,
) -> Outcome:
    """Run `jobs` into the folder `out`, parents first, and return what came of them.

    `threads` is each job's, as typed, or None to share out the cores. A job whose run is in the
    folder `published` is not run again, unless another starts from it.
    """
    workers, each = _sizes(launch, len(jobs), threads)
    engine = _engine(launch, workers, each, out / "logs")
    try:
        (out / "logs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}. Set out=DIR.") from error
    wanted = {job for job in jobs if not job.is_optional}
    notice(f"{len(wanted)} runs, {workers} at a time. Their progress is in {out / 'logs'}.")
    if len(wanted) < len(jobs):
        notice(f"{len(jobs) - len(wanted)} more are only looked for among the finished runs.")
    done: dict[Job, Path | Failure | None] = {}  # None: optional, and not there
    parents = {job.parent for job in jobs}

    def request(batch: list[Job]) -> Request:
        job = batch[0]
        name = hashlib.sha256(ascii(str(job)).encode()).hexdigest()[:12]
        return {
            "verb": job.verb,
            "look_up": [x.overrides["seed"] for x in batch] if job.is_optional else [],
            "overrides": job.overrides | {"out": str(out), "threads": str(each)},
            "parent": job.parent and str(done[job.parent]),
            # A published run has no weights to start from.
            "published": str(published) if published and job not in parents else None,
            "log": str(out / "logs" / f"{name}.log"),
        }

    def finish(job: Job, result: Path | Failure | None) -> None:
        done[job] = result
        if job.is_optional:
            return
        was_published = isinstance(result, Path) and result.parent == published
        word = "FAILED" if isinstance(result, Failure) else "published" if was_published else "done"
        notice(f"[{len(done.keys() & wanted)}/{len(wanted)}] {word}: {job}")

    with engine:
        while waiting := [job for job in jobs if job not in done]:
            for job in waiting:
                if job.parent and isinstance(done.get(job.parent), Failure):
                    finish(job, Failure(job, "the run that it starts from failed."))
            ready = [j for j in waiting if j not in done and (not j.parent or j.parent in done)]
            batches, count = _batches(ready), len(done)
            requests = list(map(request, batches))
            for position, answer in engine.answers(requests):
                batch, log = batches[position], Path(requests[position]["log"])
                if folders := [answer["folder"]] if "folder" in answer else answer.get("found"):
                    log.unlink(missing_ok=True)
                    for job, folder in zip(batch, folders, strict=True):
                        finish(job, folder and Path(folder))
                elif "error" in answer:
                    is_usage = answer.get("is_usage", False)
                    more = None if is_usage else log, answer.get("has_diverged", False)
                    for job in batch:
                        finish(job, Failure(job, answer["error"], is_usage, *more))
            if ready and len(done) == count:
                notice(f"Waiting for {len(ready)} that another process is writing.")
                time.sleep(engine.busy_seconds)
    by_job = {job: result for job in jobs if isinstance(result := done[job], Path)}
    failures = [result for job in jobs if isinstance(result := done[job], Failure)]
    return Outcome(list(dict.fromkeys(by_job.values())), failures, by_job)


def report(outcome: Outcome) -> int:
    """List the failures, and return the exit status.

    If every job failed with the same usage error, raise that instead.
    """
    failures = outcome.failures
    if not outcome.folders and all(
        f.is_usage and f.message == failures[0].message for f in failures
    ):
        raise UsageError(failures[0].message)
    if failures:
        notice(f"{len(failures)} failed. The same command tries them again, and skips the rest.")
    for failure in failures:
        notice(f"  {failure}")
    return int(bool(failures))
