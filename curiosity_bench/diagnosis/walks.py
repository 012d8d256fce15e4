"""Scripted ways of moving, which need no training."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from curiosity_bench.acting import Actor
from curiosity_bench.contracts import (
    OBSERVATION,
    STREAMS,
    Agent,
    AgentInput,
    AgentOutput,
    AgentState,
    Environment,
    Rollout,
    Specs,
)

Script = Callable[[int, AgentInput], Tensor]
"""From the step's number and all channels to the actions' weights, [actions] or [N, actions]."""

_PLACE_CHANNELS = ("cell", "pose")
_WANDER = 0.3  # of the explorer's steps are random, so that it also turns back


class _Scripted(Agent):
    def __init__(self, specs: Specs, script: Script, needs: tuple[str, ...]) -> None:
        super().__init__(specs)
        self._script, self._steps = script, 0
        self.needs = needs  # type: ignore[misc]

    def step(self, inputs: AgentInput, state: AgentState) -> tuple[AgentOutput, AgentState]:
        count = len(inputs.episode_starts)
        weights = self._script(self._steps, inputs).expand(count, -1)
        self._steps += 1
        return AgentOutput(weights.log(), torch.zeros(count, len(STREAMS))), state


class Walk:
    """Walks with one seed and one blind script take the same actions, in any environment."""

    def __init__(
        self,
        env: Environment,
        needs: Iterable[str],
        script: Script | None = None,
        *,
        seed: int,
        held_out: list[int] | None = None,
    ) -> None:
        options = None if held_out is None else {"held_out": held_out}
        uniform = torch.ones(len(env.specs.actions))
        agent = _Scripted(env.specs, script or (lambda *_: uniform), _PLACE_CHANNELS)
        first, _ = env.reset(seed=seed, options=options)
        self._actor = Actor(env, agent, needs, first, bootstrap=False)
        self._generator, self._count = torch.Generator().manual_seed(seed), env.num_envs

    def take(self, steps: int) -> Rollout:
        draws = torch.rand(steps, self._count, generator=self._generator)
        return self._actor.collect(draws).rollout


def place_channels(specs: Specs) -> tuple[str, ...]:
    return tuple(name for name in _PLACE_CHANNELS if name in specs.channels)


def places(channels: Mapping[str, Tensor], leading: int) -> list[Hashable]:
    """A key for each place, flattened over the `leading` dimensions: the true cell and any
    heading, or failing those the observation itself."""
    parts = [channels["cell" if "cell" in channels else OBSERVATION]]
    if "cell" in channels and "pose" in channels:
        parts.append((100 * channels["pose"][..., :3, 2]).round().long())
    rows = [
        part.flatten(0, leading - 1).reshape(part.shape[:leading].numel(), -1) for part in parts
    ]
    return [hash(row.tobytes()) for row in np.concatenate([part.numpy() for part in rows], 1)]


def only(rollout: Rollout, names: Sequence[str]) -> Rollout:
    """With these channels alone."""
    return replace(
        rollout,
        observations={name: rollout.observations[name] for name in names},
        next_observations={name: rollout.next_observations[name] for name in names},
    )


class Atlas:
    """Where a walk has been, and where each action led. As a script, it heads for the neighbour
    least visited in the episode, and then for the one least visited in that walk."""

    def __init__(self, actions: int) -> None:
        self.visits: Counter[Hashable] = Counter()
        self._actions = range(actions)
        self._leads: dict[tuple[Hashable, int], Hashable] = {}
        self._last: list[Hashable] = []
        self._episodes: dict[int, Counter[Hashable]] = {}

    def take_in(self, rollout: Rollout) -> None:
        before, after = places(rollout.observations, 2), places(rollout.next_observations, 2)
        self.visits.update(after)
        moves = zip(before, rollout.actions.flatten().tolist(), strict=True)
        self._leads.update(zip(moves, after, strict=True))

    def __call__(self, step: int, inputs: AgentInput) -> Tensor:
        now, weights = places(inputs.observations, 1), []
        previous, starts = inputs.previous_actions.tolist(), inputs.episode_starts.tolist()
        for index, here in enumerate(now):
            if starts[index]:
                self._episodes[index] = Counter()
            else:
                self._leads[self._last[index], previous[index]] = here
            seen = self._episodes[index]
            seen[here] += 1
            ahead = [self._leads.get((here, action)) for action in self._actions]
            ranks = [(seen[place], self.visits[place]) for place in ahead]
            weights.append([float(rank == min(ranks)) for rank in ranks])
        self._last, best = now, torch.tensor(weights)
        return (1 - _WANDER) * best / best.sum(1, keepdim=True) + _WANDER / len(self._actions)
