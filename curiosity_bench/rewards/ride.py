"""Rewarding Impact-Driven Exploration (Raileanu and Rocktäschel, 2020): how much a step changes
the features, less for an observation that the episode has had before."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from curiosity_bench.contracts import OBSERVATION, Rollout, Specs
from curiosity_bench.nn.encoders import mlp
from curiosity_bench.ranges import Count
from curiosity_bench.rewards.episodic import EpisodicReward, empty_memory, recall
from curiosity_bench.rewards.features import InverseDynamics, Lesson
from curiosity_bench.rewards.prediction import PredictionSettings, State


@dataclass(frozen=True, kw_only=True)
class RideSettings(PredictionSettings):
    capacity: Count


class BothDynamics(InverseDynamics):
    """A forward model trains the features too."""

    def __init__(self, specs: Specs, settings: PredictionSettings) -> None:
        super().__init__(specs, settings)
        self.predictor = mlp(self.context_size, *settings.predictor, self.target_size)

    def lesson(self, before: Tensor, after: Tensor, rollout: Rollout) -> Lesson:
        inverse, log = super().lesson(before, after, rollout)
        forward = (self.predictor(self.with_actions(before, rollout)) - after).square().mean()
        return inverse + forward, log | {"prediction_loss": forward}


def _checksums(observations: Tensor) -> Tensor:
    """[T, N, ...] to [T, N, 2]: two halves of a CRC, since a float cannot hold it whole."""
    sums = [
        zlib.crc32(row)
        for row in observations.flatten(0, 1).flatten(1).contiguous().numpy(force=True)
    ]
    halves = np.stack(np.divmod(sums, 2**16), -1, dtype=np.float32)
    return torch.tensor(halves, device=observations.device).unflatten(0, observations.shape[:2])


class Ride(EpisodicReward):
    """Reward = ‖φ(s') - φ(s)‖ / √(visits to s' in this episode, this one included)."""

    def __init__(self, specs: Specs, seed: int, settings: RideSettings) -> None:
        super().__init__(specs, seed, settings, BothDynamics)
        self._capacity = settings.capacity

    def initial_state(self, num_envs: int) -> State:
        return empty_memory(num_envs, 2)

    def score(self, rollout: Rollout, state: State) -> tuple[Tensor, State]:
        first = _checksums(rollout.observations[OBSERVATION])
        second = _checksums(rollout.next_observations[OBSERVATION])
        distances, state = recall(state, first, second, rollout.episode_starts, self._capacity)
        before, after = self.features.encode(rollout)
        return (after - before).norm(dim=-1) / (1 + (distances == 0).sum(-1)).sqrt(), state
