"""A process that carries out jobs one after another, so that torch is imported once.

It reads a request from each line of standard input and answers with a line, both in JSON.
"""

import contextlib
import json
import os
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from curiosity_bench.errors import BusyError, UsageError, cannot_write, explained, located


def carry_out(request: dict[str, Any]) -> dict[str, Any]:
    """Run one job, and answer with its `folder`, an `error`, or `busy` if its folder is locked.

    A request with seeds to `look_up` runs nothing. What it `found` is a folder or None for each.
    """
    from curiosity_bench.experiment.rescore import rescore
    from curiosity_bench.experiment.run import find_finished, run

    overrides, parent, published = request["overrides"], request["parent"], request["published"]
    try:
        if request["verb"] == "eval":
            return {"folder": str(rescore(parent, overrides, skip_finished=True))}
        if seeds := request["look_up"]:
            found = find_finished(overrides, seeds, published and Path(published))
            return {"found": [folder and str(folder) for folder in found]}
        overrides = overrides | ({"init_from": parent} if parent else {})
        return {"folder": str(run(overrides, published and Path(published)))}
    except BusyError:
        return {"busy": True}
    except Exception as error:  # one job's crash must not end the batch
        known = explained(error)
        with contextlib.suppress(OSError):  # the log may be on a full disk
            print(f"error: {known}" if known else traceback.format_exc(), file=sys.stderr)
        if known:
            is_usage = isinstance(known, UsageError)
            return {"error": str(known), "is_usage": is_usage, "has_diverged": not is_usage}
        return {"error": f"{located(error)}."}


def log_to(path: Path) -> None:
    """Append all of this process's standard output and error to `path` from now on."""
    with path.open("a") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)


def serve() -> None:
    """Answer the requests on standard input until the parent process closes it."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the parent may have passed on another
    # On descriptors of their own, so that a module's `print` or `input` cannot get in the way.
    incoming, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in incoming:
            requests.put(line)
        os._exit(0)  # the parent has gone, however it died

    threading.Thread(target=listen, daemon=True).start()
    while request := json.loads(requests.get()):
        log = Path(request["log"])
        try:
            log_to(log)
        except OSError as error:
            answer = {"error": str(cannot_write(log, error)), "is_usage": True}
        else:
            answer = carry_out(request)
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve()
