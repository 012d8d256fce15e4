"""Failures that the command line reports in one message, without a traceback."""

import sysconfig
import traceback
from pathlib import Path


class UsageError(Exception):
    """A mistake in a name, value or file. The message gives the cause and the way out."""


class DivergenceError(Exception):
    """Training produced a NaN or an infinity."""


class BusyError(UsageError):
    """Another process holds the run folder."""


def located(error: BaseException) -> str:
    """An error in a user's module, with the innermost line that is neither ours nor a library's."""
    foreign = (str(Path(__file__).parent), *sysconfig.get_paths().values(), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(foreign)] or frames
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else where}"
