"""This module ranks rows. Those in one table were scored in one environment, in the same way."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from curiosity_bench.leaderboard import statistics
from curiosity_bench.leaderboard.rows import Row
from curiosity_bench.runs.about import about
from curiosity_bench.runs.records import AUC

_NOISE = ("noise_strength", "stickiness")
_NOISE_KEYS = ("env.noise", *(f"env.{name}" for name in _NOISE))
_NAMED_FACTS = ("id", "layout", "task", "apples", "simulator", "episodes", "delay")
_OTHER_FACTS = (
    *("protocol", "protocol_version", "held_out_episodes"),
    *("simulator_version", "scenes_version"),
)

Facts = dict[str, str]


@dataclass(eq=False)
class TableGroup:
    """A table group holds the tables that differ only in their noise."""

    title: str
    tables: list["Table"]

    def methods(self) -> list[list[Row | None]]:
        """Return each method's row in every table, or None where it was not run."""
        found: dict[object, list[Row | None]] = defaultdict(lambda: [None] * len(self.tables))
        for column, table in enumerate(self.tables):
            counts = Counter(map(_method, table.rows))
            for row in table.rows:
                found[_method(row) if counts[_method(row)] == 1 else row][column] = row
        return list(found.values())


@dataclass(eq=False)
class Table:
    """A table ranks the rows of one environment, under one noise, by one metric."""

    title: str
    noise: str
    metric: str
    rows: list[Row]  # best first
    scale: str = ""  # what normalised scores run between
    ends: tuple[float, float] | None = None  # the scores that those stand for


def arrange(rows: Sequence[Row], unfinished: Iterable[tuple[str, int]]) -> list[TableGroup]:
    """Sort rows into ranked tables and table groups, and fill in each row's comparisons.

    `unfinished` gives the (hash, seed) of runs that have no result yet, to report as missing seeds.
    """
    grouped: dict[tuple, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        scoring, noise = place_of(row)
        grouped[scoring][noise].append(row)
    facts = [dict(key) for key in grouped]
    begun = defaultdict(set)
    for digest, seed in unfinished:
        begun[digest].add(seed)
    table_groups = []
    for title, shared, by_noise in zip(_titles(facts), facts, grouped.values(), strict=True):
        noises = sorted(by_noise, key=lambda noise: (noise != "none", noise))
        tables = [Table(f"{title}, noise {n}", n, shared["metric"], by_noise[n]) for n in noises]
        for table in tables:
            _rank(table, begun)
            _normalise(table, tables[0])
        table_groups.append(TableGroup(title, tables))
        _share_kept(table_groups[-1])
    return sorted(table_groups, key=lambda table_group: table_group.title)


def _facts(row: Row) -> Facts:
    """Return what must be equal for rows to be ranked together, noise aside."""
    result = row.result
    facts = {"env": result.env, "budget": result.budget, "metric": row.runs[0].metric}
    facts |= {
        n: str(result.fact(n)) for n in (*_NAMED_FACTS, *_OTHER_FACTS) if result.fact(n) is not None
    }
    facts["scenes"] = " ".join(result.scenes.get("held_out", ()))
    shared = (key for key in row.settings if _sets_the_table(row, key) and key not in _NOISE_KEYS)
    return facts | {key: row.settings[key] for key in shared if key[4:] not in facts}


def _sets_the_table(row: Row, key: str) -> bool:
    """Return whether `key` is a setting of the environment that held-out episodes depend on."""
    return key.startswith("env.") and key[4:] not in about("env", row.result.env).training_only


def _noise(row: Row) -> str:
    strengths = [f" {row.result.fact(name)}" for name in _NOISE if row.result.fact(name)]
    return row.result.noise + "".join(strengths)


def _titles(table_groups: Sequence[Facts]) -> list[str]:
    """Return a title for each table group, with as many settings as tell them apart."""
    titles, alike = [], defaultdict(list)
    for facts in table_groups:
        named = [f"{name} {facts[name]}" for name in (*_NAMED_FACTS, "budget") if name in facts]
        titles.append(", ".join([facts["env"], *named]))
        alike[titles[-1]].append(facts)
    varying = {title: _varying(group) for title, group in alike.items()}
    full = []
    for title, facts in zip(titles, table_groups, strict=True):
        extra = [f"{key}={facts[key]}" for key in facts if key in varying[title] - {"scenes"}]
        if "scenes" in varying[title]:
            extra.append(f"scenes from {facts['scenes'].partition(' ')[0]}")
        full.append(", ".join([title, *extra]))
    return full


def _varying(settings: Sequence[Mapping[str, str]]) -> set[str]:
    """Return the keys whose values are not the same in all of `settings`."""
    counts = Counter(item for each in settings for item in each.items())
    return {key for (key, _), count in counts.items() if count < len(settings)}


def _rank(table: Table, begun: Mapping[str, set[int]]) -> None:
    _describe(table.rows)
    table.rows.sort(key=lambda row: (not row.is_ranked, -row.iqm, row.name))
    for row, below in itertools.pairwise(row for row in table.rows if row.is_ranked):
        row.beats_next = row.beats(below)
    # A seed is expected of a row if half of its kind, the user's or the published, have it.
    usual = {}
    for kind in (False, True):
        alike = [row for row in table.rows if row.is_published == kind]
        seeds = Counter(run.result.seed for row in alike for run in row.runs)
        usual[kind] = {seed for seed, count in seeds.items() if 2 * count >= len(alike)}
    for row in table.rows:
        expected = usual[row.is_published] | begun.get(row.result.hash, set())
        row.missing = sorted(expected - {run.result.seed for run in row.runs})


def _describe(rows: Sequence[Row]) -> None:
    """Give each row the settings that set it apart: from its namesakes, or by its own command."""
    namesakes = defaultdict(list)
    for row in rows:
        namesakes[row.result.reward, row.result.agent, row.history].append(row)
    unshared = _varying([row.settings for row in rows])
    for group in namesakes.values():
        varying = _varying([row.settings for row in group])
        _mark_sweeps(group)
        for row in group:
            keys = (varying | (row.typed & unshared)) - {"train.steps"}
            shown = [
                f"{key.replace('._source_', ' code')}={value}"
                for key, value in row.settings.items()
                if key in keys and not (key.startswith("eval.") or _sets_the_table(row, key))
            ]
            row.details = ", ".join(filter(None, [row.history, *shown]))
        counts = Counter((row.details, row.result.steps) for row in group)
        has_many_lengths = len({row.result.steps for row in group}) > 1
        for row in group:
            extra = []
            if has_many_lengths:
                extra.append(f"{row.result.steps:,} steps")
            if counts[row.details, row.result.steps] > 1:
                extra.append(row.result.hash)
            row.details = ", ".join(filter(None, [row.details, *extra]))


def _mark_sweeps(namesakes: Sequence[Row]) -> None:
    """Count, for each row, the settings of its reward and of PPO that ran on any of its seeds.

    The best of several owes something to luck with those seeds.
    """
    tried = defaultdict(set)
    for row in namesakes:
        chosen = frozenset(
            (key, value)
            for key, value in row.settings.items()
            if key.startswith(("reward.", "train.")) and key != "train.steps"
        )
        for run in row.runs:
            tried[run.result.seed].add(chosen)
    for row in namesakes:
        count = max(len(tried[run.result.seed]) for run in row.runs)
        row.swept = count if count > 1 else 0


def place_of(row: Row) -> tuple:
    """Return what is equal for the rows of one table."""
    return tuple(sorted(_facts(row).items())), _noise(row)


def _normalise(table: Table, noise_free: Table) -> None:
    maxima = about("env", table.rows[0].result.env).maxima
    low, high = 0.0, maxima.get(table.metric.removesuffix(AUC), 0.0)
    table.scale = f"0 to {high}" if high else ""
    if table.metric.startswith("completeness"):
        # Screens change nothing that these two agents read, so the noise-free rows will do.
        rows = [*table.rows, *(noise_free.rows if noise_free.noise == "none" else ())]
        ends = [_reference(rows, agent) for agent in ("random", "frontier")]
        if ends[0] and ends[1] and ends[1].iqm > ends[0].iqm:
            low, high, table.scale = ends[0].iqm, ends[1].iqm, "random to frontier"
    table.ends = (low, high) if table.scale else None
    for row in table.rows if table.scale else ():
        row.normalised = (row.iqm - low) / (high - low)


def _reference(rows: Sequence[Row], agent: str) -> Row | None:
    """Return the first row of `agent` whose command left the agent's settings alone, if any."""
    usual = (
        r
        for r in rows
        if r.result.agent == agent and not any(k.startswith("agent.") for k in r.typed)
    )
    return next(usual, None)


def _method(row: Row) -> tuple:
    result = row.result
    settings = tuple(sorted(item for item in row.settings.items() if item[0] not in _NOISE_KEYS))
    return result.reward, result.agent, result.steps, row.history, settings


def _share_kept(table_group: TableGroup) -> None:
    if table_group.tables[0].noise != "none":
        return
    for noise_free, *noisy in table_group.methods():
        for row in filter(None, noisy):
            if noise_free and noise_free.iqm > 0:
                row.kept = row.iqm / noise_free.iqm
                row.kept_interval = statistics.ratio_interval(row.scores, noise_free.scores)
