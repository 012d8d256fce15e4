"""The command line: the only code that knows Hydra and the layout of a run folder."""
