"""The argument parser. A verb is imported only when used, so `--help` does not wait for torch."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import Any

from curiosity_bench import __version__
from curiosity_bench.errors import UsageError, explained
from curiosity_bench.runtime.launch import world_size
from curiosity_bench.runtime.signals import Terminated, unwinding_on_sigterm

_EXAMPLES = """examples:
  python -m curiosity_bench run env=hm3d reward=3dgs
  python -m curiosity_bench run env=scenes env.root=house.glb budget=smoke
  python -m curiosity_bench run env=maze env.noise=brownian reward=byol_hindsight
  python -m curiosity_bench run -m env=maze reward=icm,rnd seed=0,1,2
  python -m curiosity_bench probe reward=mine.py:Mine
  python -m curiosity_bench suite quick reward=mine.py:Mine
  python -m curiosity_bench run env.task=apples init_from=runs/RUN
  python -m curiosity_bench eval runs/RUN env.protocol=paper"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m curiosity_bench",
        description="Find out which curiosity reward really explores.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(metavar="VERB", required=True)

    def verb(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        added = verbs.add_parser(name, help=summary, description=summary)
        added.set_defaults(module=module)
        return added

    run = verb("run", "run", "train, score and write a run folder; run it again to resume")
    run.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="env, reward, agent, budget, seed, out, or any setting, such as train.steps",
    )
    run.add_argument(
        "-m",
        "--multirun",
        action="store_true",
        help="sweep over values given as a,b,c or range(0,3)",
    )
    resume = verb("resume", "resume", "finish a stored run, with its own settings")
    resume.add_argument("run", metavar="RUN", help="a run folder")
    resume.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="threads, device, or a path that moved"
    )
    suite = verb("suite", "suite", "run a named set of comparisons, then its leaderboard")
    suite.add_argument("name", metavar="NAME", help="one that `list` shows, or a YAML file")
    suite.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="reward= or agent= adds a row; other keys go to every run",
    )
    suite.add_argument("--fresh", action="store_true", help="run baselines that are published too")
    tune = verb("tune", "tune", "search a reward's settings, on a suite's tuning seeds and tasks")
    tune.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="reward, its keys to fix, out or threads"
    )
    tune.add_argument("--suite", default="core", help="a name or a YAML file (default: core)")
    tune.add_argument("--trials", type=int, default=12, help="for each family (default: 12)")
    for batch in (run, suite, tune):
        batch.add_argument("--workers", type=int, help="runs at a time (default: one a core)")
        batch.add_argument(
            "--launcher", choices=("slurm", "local", "ray"), help="local is submitit's executor"
        )
        batch.add_argument(
            "--launch",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="an option of submitit's or Ray's, such as slurm_partition=long",
        )
    rank = verb("leaderboard", "leaderboard", "rank runs, as CSV, Markdown and a web page")
    rank.add_argument("folders", nargs="+", metavar="DIR", help="searched for run folders")
    rank.add_argument("--out", metavar="DIR", help="default: leaderboards/all, in the first DIR")
    rank.add_argument("--metric", help="in place of the primary one, for the runs that have it")
    rank.add_argument(
        "--media-mb", type=float, default=20, help="for maps and videos (default: 20)"
    )
    rank.add_argument("--published", action="store_true", help="rank them among our own rows")
    report = verb("report", "report", "write figures, a LaTeX table and a CSV for a paper")
    report.add_argument("folders", nargs="+", metavar="DIR", help="searched for run folders")
    report.add_argument("--out", metavar="DIR", help="default: report, in the first DIR")
    report.add_argument("--alone", action="store_true", help="leave out the published rows")
    probe = verb("probe", "probe", "diagnose a reward without training a policy")
    probe.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="reward, env, and their keys"
    )
    probe.add_argument("--steps", type=int, help="for the reward to learn from, under each noise")
    check = verb("check", "check", "name what a reward, agent or environment gets wrong")
    check.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="such as reward=mine.py:Mine"
    )
    rescore = verb("eval", "eval", "score a finished run's agent again, or somewhere else")
    rescore.add_argument("run", metavar="RUN", help="a run folder")
    rescore.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="env, env.*, eval.*, threads, device, out, or an agent switch such as agent.read_goal",
    )
    export = verb("export", "export", "save a held-out episode's splat model as a 3DGS .ply")
    export.add_argument("run", metavar="RUN", help="a run folder")
    export.add_argument("file", metavar="FILE.ply")
    export.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="env, env.*, reward, reward.* or threads"
    )
    export.add_argument("--episode", type=int, default=0, help="which held-out one (default: 0)")
    listing = verb("list", "listing", "show the environments, rewards, agents, budgets and suites")
    listing.add_argument("--pairings", action="store_true", help="and which of them go together")
    return parser


def _arguments(argv: Sequence[str] | None) -> dict[str, Any]:
    parser = _parser()
    known, rest = parser.parse_known_args(argv)
    arguments = vars(known)
    # argparse leaves over any settings that come after a flag.
    if rest and ("overrides" not in arguments or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        arguments["overrides"] = [*arguments["overrides"], *rest]
    if arguments.pop("multirun", False):
        arguments["module"] = "sweep"
    elif arguments["module"] == "run":
        for flag in ("workers", "launcher", "launch"):
            if arguments.pop(flag) not in (None, []):
                parser.error(f"--{flag} needs -m")
    if world_size() > 1 and arguments["module"] not in ("run", "resume"):
        parser.error("only one `run` or `resume` can be shared under torchrun")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or else in `sys.argv`, and return its exit status.

    That is 0 for success, 1 for a failure, 2 for a usage error, 130 after Ctrl-C and 143 after
    SIGTERM.
    """
    arguments = _arguments(argv)
    trains = arguments["module"] in ("run", "resume", "sweep", "suite", "tune")
    try:
        with unwinding_on_sigterm():
            verb = importlib.import_module(f"curiosity_bench.cli.{arguments.pop('module')}")
            return verb.main(**arguments) or 0
    except KeyboardInterrupt as interruption:
        advice = " The same command resumes from the last checkpoint." if trains else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        return 143 if isinstance(interruption, Terminated) else 130
    except Exception as error:
        if (known := explained(error)) is None:
            raise
        print(f"error: {known}", file=sys.stderr)
        return 2 if isinstance(known, UsageError) else 1
