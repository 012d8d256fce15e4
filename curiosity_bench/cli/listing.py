"""`list`: what there is to choose from."""

from curiosity_bench.cli.config import GROUPS, options


def main() -> None:
    for group in GROUPS:
        print(f"{group:<7} {', '.join(options(group))}")
