"""Failures that the command line reports in one message, without a traceback."""


class UsageError(Exception):
    """A mistake in a name, value or file. The message gives the cause and the way out."""


class DivergenceError(Exception):
    """Training produced a NaN or an infinity."""
