"""Never Give Up's reward (Badia et al., 2020): episodic novelty, times lifelong novelty."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from curiosity_bench.contracts import Rollout, Specs
from curiosity_bench.rewards.prediction import State
from curiosity_bench.rewards.pseudocounts import PseudoCounts, PseudoCountSettings
from curiosity_bench.rewards.rnd import Rnd


@dataclass(frozen=True, kw_only=True)
class NguSettings(PseudoCountSettings):
    max_multiplier: Annotated[float, Field(ge=1)]  # L


class Ngu(PseudoCounts):
    """Reward = `pseudocounts` × (1 + RND's error in deviations from its mean), within 1 and L."""

    def __init__(self, specs: Specs, seed: int, settings: NguSettings) -> None:
        super().__init__(specs, seed, settings)
        self._max_multiplier = settings.max_multiplier
        self.lifelong = Rnd(
            specs,
            seed,
            encoder=settings.encoder,
            predictor=settings.predictor,
            learning_rate=settings.learning_rate,
            minibatches=settings.minibatches,
            trained_share=0.25,
        )
        self.errors = self.running_moments()

    def score(self, rollout: Rollout, state: State) -> tuple[Tensor, State]:
        episodic, state = super().score(rollout, state)
        errors, _ = self.lifelong.score(rollout, None)
        multipliers = 1 + (errors - self.errors.mean) / self.errors.deviation
        return episodic * multipliers.clamp(1, self._max_multiplier), state

    def update(self, rollout: Rollout, state: State) -> dict[str, float]:
        log = self.lifelong.update(rollout, None)
        with torch.no_grad():
            self.errors.update(self.lifelong.score(rollout, None)[0])
        return log | super().update(rollout, state)
