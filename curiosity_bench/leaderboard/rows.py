"""This module pools runs into rows. A row's runs differ in nothing but their seed."""

import contextlib
import functools
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from curiosity_bench.errors import UsageError
from curiosity_bench.leaderboard import statistics
from curiosity_bench.leaderboard.runs import Run
from curiosity_bench.runs.about import about
from curiosity_bench.runs.migrations import former_defaults
from curiosity_bench.runs.records import ParentRun, Result, read_config
from curiosity_bench.runs.settings import Config, defining_settings
from curiosity_bench.runs.tuning import Search


@dataclass(eq=False)
class Row:
    """A row of a leaderboard holds one configuration's runs, one for each seed."""

    runs: list[Run]  # by seed
    # `arrange` fills in the comparisons with other rows.
    details: str = ""
    missing: list[int] = field(default_factory=list)
    normalised: float | None = None
    kept: float | None = None
    kept_interval: statistics.Interval | None = None
    beats_next: float | None = None
    is_published: bool = False
    search: Search | None = None  # of `tune`, if one chose its settings
    swept: int = 0  # the settings of its reward in its table that share a seed, if several do

    @property
    def result(self) -> Result:
        """Return the first seed's result, which stands for what all the seeds share."""
        return self.runs[0].result

    @property
    def is_scripted(self) -> bool:
        """Return whether the agent is a scripted baseline, which does not learn."""
        return self.result.fact("parameters") == 0

    @property
    def lengths(self) -> set[int]:
        """Return the steps that it took and those that it asked for, as rollouts round them up."""
        asked = None if self.is_scripted else self.settings.get("train.steps")
        return {self.result.steps, *([int(asked)] if asked and asked.isdecimal() else [])}

    @property
    def trials(self) -> int:
        """Return the number of tuning trials that chose its settings."""
        return len(self.search.trials) if self.search else 0

    @property
    def is_ranked(self) -> bool:
        """Return False for a built-in reward that is known not to work."""
        return "reward" in self.result.own or not about("reward", self.result.reward).not_working

    @property
    def name(self) -> str:
        """Return the row's label: its reward and agent, and any details that set it apart."""
        result = self.result
        name = result.agent if self.is_scripted else f"{result.reward} + {result.agent}"
        return f"{name} ({self.details})" if self.details else name

    @functools.cached_property
    def scores(self) -> list[float]:
        """Return each seed's score on the ranked metric."""
        return [run.score for run in self.runs]

    @functools.cached_property
    def iqm(self) -> float:
        """Return the interquartile mean (IQM) of the seeds' scores."""
        return float(statistics.iqm(self.scores))

    @functools.cached_property
    def interval(self) -> statistics.Interval | None:
        """Return the IQM's 95% bootstrap confidence interval, or None with one seed."""
        return statistics.interval(self.scores)

    def beats(self, other: "Row") -> float | None:
        """Return the probability of improvement over `other`.

        It is None for the row itself, and if either has one seed, which would overstate certainty.
        """
        if other is self or min(len(self.runs), len(other.runs)) < 2:
            return None
        return statistics.probability_of_improvement(self.scores, other.scores)

    @functools.cached_property
    def config(self) -> Config | None:
        """Return the config of the first run that has a readable one."""
        for run in self.runs:
            with contextlib.suppress(UsageError):
                return read_config(run.folder)
        return None

    @functools.cached_property
    def settings(self) -> dict[str, str]:
        """Return the defining settings as text, or nothing if no run has a readable config."""
        defining = defining_settings(self.config) if self.config else {}
        return {key: _text(value) for key, value in defining.items()}

    @functools.cached_property
    def earlier_defaults(self) -> dict[str, str]:
        """Return the defaults that it ran under, where today's differ."""
        with contextlib.suppress(KeyError):  # a config may have been edited by hand
            return former_defaults(self.config) if self.config else {}
        return {}

    @functools.cached_property
    def typed(self) -> set[str]:
        """Return the config keys that the first run's command set, apart from tuned ones."""
        with contextlib.suppress(ValueError):
            keys = {word.partition("=")[0] for word in shlex.split(self.result.command)}
            return keys - set(self.search.best if self.search else ())
        return set()

    @property
    def parents(self) -> list[ParentRun]:
        """Return the chain of parent runs that the agent was fine-tuned from, latest first."""
        chain = [self.result.init_from]
        while chain[-1]:
            chain.append(chain[-1].init_from)
        return list(filter(None, chain))

    @property
    def history(self) -> str:
        """Describe how the agent came to be, or return "" if it was trained here from scratch."""
        result = self.result
        parts = [f"after {p.steps:,} steps of {p.reward} in {p.env}" for p in self.parents]
        if result.evaluation_of:
            trained = result.fact("trained_on"), result.fact("trained_for")
            is_elsewhere = trained[0] != result.env or trained[1] not in (None, result.fact("task"))
            source = " ".join(map(str, filter(None, trained)))
            parts.insert(0, f"zero-shot from {source}" if is_elsewhere else "rescored")
        return ", ".join(parts)

    @property
    def privileged(self) -> list[str]:
        """Return the privileged channels read by its reward or agent, or by a parent run's."""
        return list(dict.fromkeys(n for each in self._read for ns in each.values() for n in ns))

    @property
    def privileged_in_evaluation(self) -> list[str]:
        """Return the privileged channels that its agent acts on. The rest serve training alone."""
        return self.result.privileged.get("agent", [])

    @property
    def _read(self) -> list[dict[str, list[str]]]:
        return [self.result.privileged, *(parent.privileged for parent in self.parents)]

    @property
    def marks(self) -> list[str]:
        """Return the row's caveats, such as "untuned", or "own reward" for a plugin."""
        return list(self._marks())

    def _marks(self) -> Iterator[str]:
        result = self.result
        yield from (f"own {group}" for group in result.own)
        if not self.is_ranked:
            yield "does not work"
        if self.swept:
            yield f"one of {self.swept} settings run on these seeds"
        if self.trials:
            yield f"tuned in {self.trials} trials"
        elif result.reward != "none" and "reward" not in result.own:
            tuned = about("reward", result.reward).tuned_on
            if (result.fact("trained_on") or result.env) not in tuned:
                yield "untuned"
        if "reward" not in result.own and (runs := about("reward", result.reward).design_runs):
            yield f"ours, designed in {runs} runs"
        if labels := {name for each in self._read for name in each.get("agent_training", ())}:
            yield f"agent trained on {' and '.join(sorted(labels))}"
        if any(run.result.faults for run in self.runs):
            yield "failed a check"
        # In an environment that is one place, the mark would be on every row.
        if not about("env", result.env).is_one_place and any(
            r.result.scored_on_training_scenes for r in self.runs
        ):
            yield "scored where it trained"
        if self.is_published:
            is_dated = self.earlier_defaults and not self.is_scripted
            yield "published, under earlier defaults" if is_dated else "published"


def _text(value: Any) -> str:
    return (
        str(value).lower() if isinstance(value, bool) else "null" if value is None else str(value)
    )


def pool(runs: Sequence[Run]) -> list[Row]:
    """Group runs into rows by their hash.

    A fine-tuned run's hash covers its starting weights, so runs that each continue a parent run of
    the same seed are pooled by their lineage.
    """
    by_hash: dict[tuple, list[Run]] = defaultdict(list)
    pooled: dict[tuple, list[Run]] = defaultdict(list)
    for run in runs:
        # The names are hashed too, but a result may have been edited by hand.
        result = run.result
        names = result.env, result.noise, result.reward, result.agent, result.budget, result.steps
        by_hash[result.hash, run.metric, *names].append(run)
    for key, (first, *others) in by_hash.items():
        result = first.result
        follows_its_seed = result.init_from and result.init_from.seed == result.seed
        if follows_its_seed and result.lineage and not others:
            key = ("lineage", result.lineage, *key[1:])
        # A seed that was trained twice, and came out differently, gets a row of its own.
        is_taken = any(run.result.seed == result.seed for run in pooled[key])
        pooled[(result.hash, *key) if is_taken else key] += [first, *others]
    return [Row(sorted(group, key=lambda run: run.result.seed)) for group in pooled.values()]
