"""The Intrinsic Curiosity Module (Pathak et al., 2017): predict only what actions can change."""

import math

import torch
from torch import nn
from torch.nn import functional

from curiosity_bench.contracts import OBSERVATION, Rollout, Specs
from curiosity_bench.nn.encoders import Embedder, mlp
from curiosity_bench.rewards.prediction import (
    PredictionReward,
    PredictionSettings,
    Predictor,
    Questions,
    Representation,
    State,
)


class InverseDynamics(Representation):
    """Features learn to tell which action was taken, and nothing else: a forward loss that reached
    them would be least when they were constant. So the two losses share no weights, and under Adam
    the paper's β, which trades one against the other, has nothing to do."""

    def __init__(self, specs: Specs, settings: PredictionSettings) -> None:
        super().__init__()
        self._actions, self.target_size = len(specs.actions), settings.encoder.embedding
        self.context_size = self.target_size + self._actions
        self.encoder = nn.Sequential(
            Embedder(specs.channels[OBSERVATION], settings.encoder),
            nn.LayerNorm(self.target_size, elementwise_affine=False),
        )
        self.inverse = mlp(2 * self.target_size, *settings.predictor[:1], self._actions)

    def forward(self, rollout: Rollout, state: State) -> Questions:
        before = self.encoder(rollout.observations[OBSERVATION])  # [T, N, target]
        after = self.encoder(rollout.next_observations[OBSERVATION])
        logits, taken = self.inverse(torch.cat([before, after], -1)), rollout.actions
        loss = functional.cross_entropy(logits.flatten(0, 1), taken.flatten())
        log = {"inverse_loss": loss, "action_accuracy": (logits.argmax(-1) == taken).float().mean()}
        actions = functional.one_hot(taken, self._actions).float()
        contexts = torch.cat([before.detach(), actions], -1)
        asked = torch.ones(1, *taken.shape, dtype=torch.bool)
        targets = after.detach() / math.sqrt(self.target_size)
        return Questions(contexts[None], asked, targets, state, loss, log)


class Icm(PredictionReward):
    def __init__(self, specs: Specs, seed: int, settings: PredictionSettings) -> None:
        model = InverseDynamics(specs, settings)
        judge = Predictor(model, settings.predictor, cosine=False)
        super().__init__(specs, seed, settings, model, judge)
