"""Curiosity in Hindsight (Jarrett et al., 2023): pay only for what stays unexplained once the
noise is known.

A generator looks at the outcome x' and sums up the luck in it as z. A reconstructor rebuilds x'
from the context (x, a) and z. A critic keeps z from just being x': z must not reveal (x, a).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from curiosity_bench.contracts import Specs
from curiosity_bench.nn.encoders import mlp
from curiosity_bench.ranges import Count, Positive
from curiosity_bench.rewards.byol_explore import Bootstrapped, ByolSettings
from curiosity_bench.rewards.prediction import (
    Judge,
    PredictionReward,
    Representation,
    Verdict,
    squared_error,
)

_ADVERSARIAL_BETAS = 0.5, 0.99  # little momentum, since each player's opponent keeps moving


@dataclass(frozen=True, kw_only=True)
class HindsightSettings:
    trade_off: Positive  # λ
    latent: Count  # the size of z, and of the generator's noise
    generator: list[Count]  # hidden layers
    generator_learning_rate: Positive
    use_critic: bool
    critic: Annotated[list[Count], Field(min_length=1)]  # the layers of each tower
    critic_learning_rate: Positive
    temperature: Positive
    candidates: Count  # K: the true z and K - 1 others


def invariance(scores: Tensor) -> Tensor:
    """log(critic(xᵢ, zᵢ) / meanⱼ critic(xᵢ, zⱼ)), from log-critic `scores` [..., K, K]."""
    return scores.log_softmax(-1).diagonal(dim1=-2, dim2=-1) + math.log(scores.shape[-1])


class Critic(nn.Module):
    """log critic(x, a, z) is a dot product of two towers, so K² pairs cost 2 K passes."""

    def __init__(self, context_size: int, latent_size: int, settings: HindsightSettings) -> None:
        super().__init__()
        self._settings = settings
        self.of_context = mlp(context_size, *settings.critic)
        self.of_latent = mlp(latent_size, *settings.critic)

    def forward(self, contexts: Tensor, latents: Tensor) -> Tensor:
        """The invariance loss [B]. The other candidates are the z of random rows of the batch."""
        count = len(contexts)
        size, order = min(self._settings.candidates, count), torch.randperm(count)
        # A last group that falls short is filled from the first.
        rows = torch.cat([order, order[: -count % size]])
        keys = self.of_context(contexts.index_select(0, rows)).unflatten(0, (-1, size))
        values = self.of_latent(latents.index_select(0, rows)).unflatten(0, (-1, size))
        losses = invariance(keys @ values.mT / self._settings.temperature)
        return losses.flatten().index_select(0, order.argsort())


class Hindsight(Judge):
    """Reward = reconstruction / λ + invariance. The critic climbs that sum, and all else descends.
    It stands in for the `Predictor` of any representation."""

    def __init__(
        self,
        model: Representation,
        hidden: Sequence[int],
        settings: HindsightSettings,
        *,
        cosine: bool,
    ) -> None:
        super().__init__()
        self._settings, self._cosine = settings, cosine
        context, target, latent = model.context_size, model.target_size, settings.latent
        self.reconstructor = mlp(context + latent, *hidden, target)
        self.generator = mlp(context + target + latent, *settings.generator, latent)
        self.critic = Critic(context, latent, settings) if settings.use_critic else None

    def forward(self, contexts: Tensor, targets: Tensor) -> Verdict:
        # The invariance loss must not reach the context, which would go blank to fool the critic.
        known = contexts.detach()
        noise = torch.randn(len(known), self._settings.latent)
        outcomes = targets * math.sqrt(targets.shape[-1])  # as loud as the noise
        latents = self.generator(torch.cat([known, outcomes, noise], -1)).tanh()
        rebuilt = self.reconstructor(torch.cat([contexts, latents], -1))
        reconstruction = squared_error(rebuilt, targets, self._cosine)
        leak = self.critic(known, latents) if self.critic else torch.zeros(len(known))
        rewards = reconstruction / self._settings.trade_off + leak
        log = {"reconstruction_loss": reconstruction.mean(), "invariance_loss": leak.mean()}
        return Verdict(rewards, rewards.mean(), log)

    def own_optimisers(self) -> Iterable[tuple[nn.Module, dict[str, Any]]]:
        return adversaries(self.generator, self.critic, self._settings)


def adversaries(
    generator: nn.Module, critic: nn.Module | None, settings: HindsightSettings
) -> Iterable[tuple[nn.Module, dict[str, Any]]]:
    options = {"betas": _ADVERSARIAL_BETAS}
    yield generator, options | {"learning_rate": settings.generator_learning_rate}
    if critic:
        yield critic, options | {"learning_rate": settings.critic_learning_rate, "maximise": True}


@dataclass(frozen=True, kw_only=True)
class ByolHindsightSettings(ByolSettings):
    hindsight: HindsightSettings


class ByolHindsight(PredictionReward):
    def __init__(self, specs: Specs, seed: int, settings: ByolHindsightSettings) -> None:
        model = Bootstrapped(specs, settings)
        judge = Hindsight(model, settings.predictor, settings.hindsight, cosine=True)
        super().__init__(specs, seed, settings, model, judge)
