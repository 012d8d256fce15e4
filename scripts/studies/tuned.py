"""The manual's table of the tuning records that the package carries. It runs nothing."""

from tables import print_table

from curiosity_bench.runs.tuning import Search, records_in


def cell(search: Search) -> str:
    """Return the score of the reward's defaults, which are the first trial, and the best score."""
    usual, best = search.trials[0].score, search.best_score
    return f"{'diverged' if usual is None else format(usual, 'z.2f')}, {best:z.2f}"


if __name__ == "__main__":
    records = records_in([], "core")
    families = list(records[0].families)
    rows = [[f"`{x.reward}`", *(cell(x.families[name]) for name in families)] for x in records]
    print_table(["Defaults, and the best trial", *families], rows)
