"""Curiosity as the error of a dynamics model, in two parts that combine freely.

A `Representation` says what is predicted, and from what. A `Judge` measures how well: by plain
prediction, or in hindsight.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from curiosity_bench.contracts import Reward, Rollout, Specs
from curiosity_bench.nn.encoders import EmbedderSettings, mlp
from curiosity_bench.ranges import Count, Positive
from curiosity_bench.rewards.learning import mean_of_each, minibatches, target_health

State = dict[str, Tensor]
"""Each tensor is [N, ...]."""


@dataclass(frozen=True, kw_only=True)
class PredictionSettings:
    encoder: EmbedderSettings
    predictor: list[Count]  # hidden layers
    learning_rate: Positive
    minibatches: Count


class Questions(NamedTuple):
    """Step t's outcome is asked for up to K times: from 1 to K steps before it."""

    contexts: Tensor  # [K, T, N, context]: all that is known beforehand, the action included
    asked: Tensor  # [K, T, N] bool: false where the context is from another episode
    targets: Tensor  # [T, N, target]: unit vectors, with no gradient
    state: State
    loss: Tensor | float  # the representation's own
    log: dict[str, Tensor]


class Representation(nn.Module, ABC):
    context_size: int
    target_size: int

    def initial_state(self, num_envs: int) -> State:
        return {}

    @abstractmethod
    def forward(self, rollout: Rollout, state: State) -> Questions: ...

    def after_step(self) -> None:
        """Called after each gradient step."""


class Verdict(NamedTuple):
    rewards: Tensor  # [B]
    loss: Tensor
    log: dict[str, Tensor]


class Judge(nn.Module, ABC):
    @abstractmethod
    def forward(self, contexts: Tensor, targets: Tensor) -> Verdict:
        """Contexts [B, context] and targets [B, target]."""

    def own_optimisers(self) -> Iterable[tuple[nn.Module, dict[str, Any]]]:
        """The networks that do not share the model's optimiser, with the settings of theirs."""
        return ()


def squared_error(guesses: Tensor, targets: Tensor, cosine: bool) -> Tensor:
    """[B, D] to [B]. With `cosine`, guesses are scaled to unit length: the error is 2 - 2 cos."""
    guesses = functional.normalize(guesses, dim=-1) if cosine else guesses
    return (guesses - targets).square().sum(-1)


class Predictor(Judge):
    """Reward = ‖x' - g(x, a)‖². Under noise it never falls below the outcome's variance."""

    def __init__(self, model: Representation, hidden: Sequence[int], *, cosine: bool) -> None:
        super().__init__()
        self._cosine = cosine
        self.network = mlp(model.context_size, *hidden, model.target_size)

    def forward(self, contexts: Tensor, targets: Tensor) -> Verdict:
        errors = squared_error(self.network(contexts), targets, self._cosine)
        loss = errors.mean()
        return Verdict(errors, loss, {"prediction_loss": loss})


class PredictionReward(Reward):
    """A step earns the sum of the verdicts on all questions about its outcome."""

    runs_on_cuda = True

    def __init__(
        self,
        specs: Specs,
        seed: int,
        settings: PredictionSettings,
        model: Representation,
        judge: Judge,
    ) -> None:
        super().__init__(specs, seed)
        self.model, self.judge, self._minibatches = model, judge, settings.minibatches
        own = list(judge.own_optimisers())
        apart = {parameter for network, _ in own for parameter in network.parameters()}
        shared = [p for p in self.parameters() if p.requires_grad and p not in apart]
        self._optimisers = [
            self.optimiser(shared, learning_rate=settings.learning_rate),
            *(self.optimiser(network.parameters(), **options) for network, options in own),
        ]
        self.optimisers = nn.ModuleList(self._optimisers)

    def initial_state(self, num_envs: int) -> State:
        return self.model.initial_state(num_envs)

    def score(self, rollout: Rollout, state: State) -> tuple[Tensor, State]:
        questions = self.model(rollout, state)
        rewards = torch.zeros(questions.asked.shape)
        rewards[questions.asked] = self._verdict(questions).rewards
        return rewards.sum(0), questions.state

    def update(self, rollout: Rollout, state: State) -> dict[str, float]:
        logs, targets = [], []
        for envs, part in minibatches(rollout, self._minibatches):
            questions = self.model(part, {name: value[envs] for name, value in state.items()})
            verdict = self._verdict(questions)
            (verdict.loss + questions.loss).backward()
            for optimiser in self._optimisers:
                optimiser.step()
            self.model.after_step()
            logs.append(verdict.log | questions.log)
            targets.append(questions.targets)
        return mean_of_each(logs) | target_health(torch.cat(targets, 1))

    def _verdict(self, questions: Questions) -> Verdict:
        asked = questions.asked.flatten().nonzero()[:, 0]
        targets = questions.targets.flatten(0, 1)
        contexts = questions.contexts.flatten(0, 2).index_select(0, asked)
        return self.judge(contexts, targets.index_select(0, asked % len(targets)))
