"""The episodic half of Never Give Up (Badia et al., 2020): a visit count made from the nearest
neighbours in the episode's memory."""

from dataclasses import dataclass

import torch
from torch import Tensor

from curiosity_bench.contracts import Rollout, Specs
from curiosity_bench.ranges import Count, NonNegative, Positive
from curiosity_bench.rewards.episodic import EpisodicReward, empty_memory, recall
from curiosity_bench.rewards.prediction import PredictionSettings, State


@dataclass(frozen=True, kw_only=True)
class KernelSettings:
    cluster_distance: NonNegative  # ξ
    epsilon: Positive
    floor: Positive  # c


@dataclass(frozen=True, kw_only=True)
class PseudoCountSettings(PredictionSettings):
    capacity: Count
    neighbours: Count
    kernel: KernelSettings


def pseudo_count_bonus(squares: Tensor, kernel: KernelSettings) -> Tensor:
    """[..., neighbours] of squared distances, as shares of their usual size, to [...]."""
    likeness = kernel.epsilon / ((squares - kernel.cluster_distance).clamp(min=0) + kernel.epsilon)
    return 1 / (likeness.sum(-1).sqrt() + kernel.floor)


class PseudoCounts(EpisodicReward):
    """It pays nothing for the first rollout, which only finds the usual distance."""

    def __init__(self, specs: Specs, seed: int, settings: PseudoCountSettings) -> None:
        super().__init__(specs, seed, settings)
        self._settings = settings
        self.usual = self.running_moments()

    def initial_state(self, num_envs: int) -> State:
        return empty_memory(num_envs, self.features.target_size)

    def score(self, rollout: Rollout, state: State) -> tuple[Tensor, State]:
        squares, state = self._nearest(rollout, state)
        shares = squares / max(float(self.usual.mean), 1e-12)
        return pseudo_count_bonus(shares, self._settings.kernel) * bool(self.usual.weight), state

    def update(self, rollout: Rollout, state: State) -> dict[str, float]:
        squares, _ = self._nearest(rollout, state)
        self.usual.update(squares[squares.isfinite()])
        return super().update(rollout, state)

    @torch.no_grad()
    def _nearest(self, rollout: Rollout, state: State) -> tuple[Tensor, State]:
        """Squared distances [T, N, neighbours], which are infinite where there are too few."""
        settings, features = self._settings, self.features.encode(rollout)
        distances, state = recall(state, *features, rollout.episode_starts, settings.capacity)
        count = min(settings.neighbours, distances.shape[-1])
        return distances.topk(count, largest=False).values.square(), state
