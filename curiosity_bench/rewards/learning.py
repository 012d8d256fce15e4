"""What the learned rewards share: minibatches, and the numbers that show a collapse."""

import functools
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from curiosity_bench.contracts import Optimiser, Reward, Rollout
from curiosity_bench.rollouts import each_tensor


def minibatches(rollout: Rollout, count: int) -> Iterator[tuple[Tensor, Rollout]]:
    """Random groups of environments, each with its part of the rollout. Time stays in order."""
    for envs in torch.randperm(rollout.actions.shape[1]).chunk(count):
        yield envs, each_tensor(functools.partial(torch.index_select, dim=1, index=envs), rollout)


def mean_of_each(logs: Sequence[Mapping[str, Tensor]]) -> dict[str, float]:
    return {name: sum(log[name].item() for log in logs) / len(logs) for name in logs[0]}


class OneLossReward(Reward):
    """It takes a gradient step on `loss` for each minibatch. A subclass makes its networks and
    then calls `start_learning`."""

    runs_on_cuda = True
    adam: Optimiser

    def start_learning(self, learning_rate: float, minibatches: int) -> None:
        self.adam = self.optimiser(self.parameters(), learning_rate=learning_rate)
        self._minibatches = minibatches

    @abstractmethod
    def loss(self, rollout: Rollout) -> tuple[Tensor | float, dict[str, Tensor]]:
        """With numbers to log."""

    def update(self, rollout: Rollout, state: Any) -> dict[str, float]:
        logs = []
        for _, part in minibatches(rollout, self._minibatches):
            loss, log = self.loss(part)
            self.adam.step(torch.as_tensor(loss))
            logs.append(log)
        return mean_of_each(logs)


def target_health(targets: Tensor) -> dict[str, float]:
    """For targets [..., D]: their total variance, and their effective rank, which is exp(entropy)
    of the variance's shares along its principal axes. Targets that are all equal have rank 0."""
    flat = targets.flatten(0, -2).double()
    centred = flat - flat.mean(0)
    variances = torch.linalg.eigvalsh(centred.T @ centred / len(flat)).clamp(min=0)
    total = variances.sum().item()
    rank = torch.special.entr(variances / total).sum().exp().item() if total > 1e-12 else 0.0
    return {"target_variance": total, "target_rank": rank}
