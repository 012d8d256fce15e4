"""Where the probe takes a reward: first round its home, to learn, and then on tours."""

from dataclasses import dataclass

import torch
from torch import Tensor

from curiosity_bench.contracts import AgentInput, Specs
from curiosity_bench.diagnosis.walks import Atlas, Script

_TURNS, _PAUSE = 18, 72  # three quarters of a circle, and longer than `3dgs_short` remembers


@dataclass(frozen=True)
class Route:
    walkers: int
    steps: int  # in each rollout
    rollouts: int
    script: Script | None = None  # None: at random
    held_out: list[int] | None = None  # None: training episodes


def home(specs: Specs, walkers: int, steps: int, total: int | None) -> Route:
    """`total` is the steps to learn from. A drone looks around from a spot in each of 8 houses."""
    if specs.camera:
        weights = _weights(specs, left=0.6, right=0.15, pause=0.25)
        rollouts = max((total or 3072) // (8 * 8), 1)
        return Route(8, 8, rollouts, lambda *_: weights, list(range(8)))
    usual = 12_288 if specs.channels["observation"].dtype == "uint8" else 65_536
    return Route(walkers, steps, max((total or usual) // (walkers * steps), 1))


def tours(specs: Specs, at_home: Route, atlas: Atlas) -> list[Route]:
    if not specs.camera:
        return [Route(at_home.walkers, 64, max(64 // at_home.walkers, 1), atlas)]

    def look_wait_and_look_back(step: int, inputs: AgentInput) -> Tensor:
        action = "left" if step < _TURNS else "pause" if step < _TURNS + _PAUSE else "right"
        return _weights(specs, **{action: 1.0})

    return [
        Route(8, 48, 1, lambda *_: _weights(specs, left=1.0), at_home.held_out),
        Route(8, 2 * _TURNS + _PAUSE, 1, look_wait_and_look_back, list(range(8, 16))),
    ]


def _weights(specs: Specs, **shares: float) -> Tensor:
    return torch.tensor([shares.get(action, 0.0) for action in specs.actions])
