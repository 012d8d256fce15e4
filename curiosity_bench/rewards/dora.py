"""DORA (Choshen et al., 2018): the value of a reward that is always zero. It starts high and falls
with each visit, more slowly where the steps that follow are new."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from curiosity_bench.contracts import OBSERVATION, Rollout, Specs
from curiosity_bench.nn.encoders import Embedder, mlp
from curiosity_bench.ranges import Fraction
from curiosity_bench.rewards.features import Lesson
from curiosity_bench.rewards.learning import OneLossReward
from curiosity_bench.rewards.prediction import PredictionSettings


@dataclass(frozen=True, kw_only=True)
class DoraSettings(PredictionSettings):
    discount: Fraction  # γ_E; at 0 it counts each step's visits alone


def _of(values: Tensor, actions: Tensor) -> Tensor:
    """[T, N, actions] and [T, N] to [T, N]."""
    return values.gather(-1, actions[..., None])[..., 0]


class Dora(OneLossReward):
    """Reward = 1 / √(-log E(s, a)), where -log E is a generalised count. E starts at ½."""

    def __init__(self, specs: Specs, seed: int, settings: DoraSettings) -> None:
        super().__init__(specs, seed)
        self._discount = settings.discount
        head = mlp(settings.encoder.embedding, *settings.predictor, len(specs.actions))
        for parameter in head[-1].parameters():
            nn.init.zeros_(parameter)
        self.logits = nn.Sequential(Embedder(specs.channels[OBSERVATION], settings.encoder), head)
        self.start_learning(settings.learning_rate, settings.minibatches)

    def score(self, rollout: Rollout, state: None) -> tuple[Tensor, None]:
        logits = _of(self.logits(rollout.observations[OBSERVATION]), rollout.actions)
        return functional.softplus(-logits).rsqrt(), state

    def loss(self, rollout: Rollout) -> Lesson:
        """SARSA. Where the next action is not known, all count alike."""
        values = _of(self.logits(rollout.observations[OBSERVATION]), rollout.actions).sigmoid()
        with torch.no_grad():
            ahead = self.logits(rollout.next_observations[OBSERVATION]).sigmoid()
            is_known = ~rollout.truncated
            is_known[-1] = False
            chosen = torch.where(is_known, _of(ahead, rollout.actions.roll(-1, 0)), ahead.mean(-1))
        loss = (values - self._discount * chosen * ~rollout.terminated).square().mean()
        return loss, {"value_loss": loss}
