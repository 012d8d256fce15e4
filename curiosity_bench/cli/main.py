"""The verbs. Each is imported only when used, so that `--help` does not wait for torch."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from curiosity_bench import __version__
from curiosity_bench.errors import DivergenceError, UsageError

_EXAMPLES = """examples:
  python -m curiosity_bench run env=hm3d reward=3dgs
  python -m curiosity_bench run env=scenes env.root=house.glb budget=smoke
  python -m curiosity_bench run env=maze env.noise=brownian reward=byol_hindsight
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
    rescore = verb("eval", "rescore", "score a finished run's agent again, or somewhere else")
    rescore.add_argument("run", metavar="RUN", help="a run folder")
    rescore.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="env, env.*, eval.*, agent.linear_read, agent.read_goal, threads or out",
    )
    export = verb("export", "export", "save a held-out episode's splat model as a 3DGS .ply")
    export.add_argument("run", metavar="RUN", help="a run folder")
    export.add_argument("file", metavar="FILE.ply")
    export.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="env, env.*, reward, reward.* or threads"
    )
    export.add_argument("--episode", type=int, default=0, help="which held-out one (default: 0)")
    verb("list", "listing", "show the environments, rewards, agents and budgets")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    try:
        importlib.import_module(f"curiosity_bench.cli.{arguments.pop('module')}").main(**arguments)
    except (UsageError, DivergenceError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes from the last checkpoint.", file=sys.stderr)
        return 130
    return 0
