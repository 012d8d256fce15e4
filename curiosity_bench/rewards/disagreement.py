"""Pathak et al. (2019): how much an ensemble of forward models disagrees. Under noise they all
learn the mean outcome, and so come to agree."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from curiosity_bench.contracts import Specs
from curiosity_bench.nn.encoders import mlp
from curiosity_bench.rewards.features import RandomFeatures
from curiosity_bench.rewards.prediction import (
    Judge,
    PredictionReward,
    PredictionSettings,
    Representation,
    Verdict,
)


@dataclass(frozen=True, kw_only=True)
class DisagreementSettings(PredictionSettings):
    members: Annotated[int, Field(ge=2, le=100)]


class Ensemble(Judge):
    """Reward = the mean of ‖gᵢ(x, a) - ḡ(x, a)‖². It never looks at the outcome."""

    def __init__(self, model: Representation, settings: DisagreementSettings) -> None:
        super().__init__()
        sizes = model.context_size, *settings.predictor, model.target_size
        self.members = nn.ModuleList(mlp(*sizes) for _ in range(settings.members))

    def forward(self, contexts: Tensor, targets: Tensor) -> Verdict:
        guesses = torch.stack([member(contexts) for member in self.members])  # [members, B, D]
        errors = (guesses - targets).square().sum(-1)
        # A bootstrap: how often each member would draw each sample, with replacement.
        loss = (torch.poisson(torch.ones_like(errors)) * errors).mean()
        spread = (guesses - guesses.mean(0)).square().sum(-1).mean(0)
        return Verdict(spread, loss, {"prediction_loss": loss})


class Disagreement(PredictionReward):
    def __init__(self, specs: Specs, seed: int, settings: DisagreementSettings) -> None:
        model = RandomFeatures(specs, settings)
        super().__init__(specs, seed, settings, model, Ensemble(model, settings))
