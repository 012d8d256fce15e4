"""Features of single observations, and the ways of training them."""

import math
from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from curiosity_bench.contracts import OBSERVATION, Rollout, Specs
from curiosity_bench.nn.encoders import Embedder, mlp
from curiosity_bench.rewards.prediction import PredictionSettings, Questions, Representation, State

Lesson = tuple[Tensor | float, dict[str, Tensor]]
"""A loss, and numbers to log."""


class Features(Representation):
    """The context is the features before a step, and its action. A judge's loss never reaches
    them, since it would be least if they were constant."""

    def __init__(self, specs: Specs, settings: PredictionSettings) -> None:
        super().__init__()
        self.actions, self.target_size = len(specs.actions), settings.encoder.embedding
        self.context_size = self.target_size + self.actions
        self.encoder = nn.Sequential(
            Embedder(specs.channels[OBSERVATION], settings.encoder),
            nn.LayerNorm(self.target_size, elementwise_affine=False),
        )

    @abstractmethod
    def lesson(self, before: Tensor, after: Tensor, rollout: Rollout) -> Lesson:
        """What trains the features, given them as [T, N, target]."""

    def encode(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """Before and after each step, [T, N, target]. Each number has unit variance."""
        before = self.encoder(rollout.observations[OBSERVATION])
        return before, self.encoder(rollout.next_observations[OBSERVATION])

    def with_actions(self, features: Tensor, rollout: Rollout) -> Tensor:
        return torch.cat([features, functional.one_hot(rollout.actions, self.actions).float()], -1)

    def forward(self, rollout: Rollout, state: State) -> Questions:
        before, after = self.encode(rollout)
        loss, log = self.lesson(before, after, rollout)
        contexts = self.with_actions(before.detach(), rollout)
        asked = torch.ones(1, *rollout.actions.shape, dtype=torch.bool)
        targets = after.detach() / math.sqrt(self.target_size)
        return Questions(contexts[None], asked, targets, state, loss, log)


class InverseDynamics(Features):
    """They learn to tell which action was taken, and so may ignore what actions cannot change."""

    def __init__(self, specs: Specs, settings: PredictionSettings) -> None:
        super().__init__(specs, settings)
        self.inverse = mlp(2 * self.target_size, *settings.predictor[:1], self.actions)

    def lesson(self, before: Tensor, after: Tensor, rollout: Rollout) -> Lesson:
        logits, taken = self.inverse(torch.cat([before, after], -1)), rollout.actions
        loss = functional.cross_entropy(logits.flatten(0, 1), taken.flatten())
        accuracy = (logits.argmax(-1) == taken).float().mean()
        return loss, {"inverse_loss": loss, "action_accuracy": accuracy}


class RandomFeatures(Features):
    def __init__(self, specs: Specs, settings: PredictionSettings) -> None:
        super().__init__(specs, settings)
        self.requires_grad_(False)

    def lesson(self, before: Tensor, after: Tensor, rollout: Rollout) -> Lesson:
        return 0.0, {}


class Pixels:
    """The newest frame that each step led to, as a vector. An image's bytes become 0 to 1."""

    def __init__(self, specs: Specs) -> None:
        shape = specs.channels[OBSERVATION].shape
        self._colours = shape[-1] // specs.stacked_frames
        self.size = math.prod(shape) // specs.stacked_frames

    def __call__(self, rollout: Rollout) -> Tensor:
        """[T, N, size]."""
        frames = rollout.next_observations[OBSERVATION][..., -self._colours :].flatten(2)
        return frames / 255 if frames.dtype == torch.uint8 else frames.float()
