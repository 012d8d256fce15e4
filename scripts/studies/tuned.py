"""The manual's table of the tuning records that the package carries. It runs nothing."""

from collections import defaultdict

from tables import print_table

from curiosity_bench.runs.tuning import Search, records_in


def cell(search: Search) -> str:
    """Return the score of the reward's defaults, which are the first trial, and the best score."""
    usual, best = search.trials[0].score, search.best_score
    return f"{'diverged' if usual is None else format(usual, 'z.2f')}, {best:z.2f}"


if __name__ == "__main__":
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for record in records_in([]):
        cells[record.reward] |= {name: cell(search) for name, search in record.families.items()}
    families = list(dict.fromkeys(name for each in cells.values() for name in each))
    rows = [[f"`{x}`", *(cells[x].get(name, "") for name in families)] for x in sorted(cells)]
    print_table(["Defaults, and the best trial", *families], rows)
