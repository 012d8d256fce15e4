"""Gradient steps and running statistics, as modules whose state goes into `state_dict`.

Under `torchrun` both take in every process's data, so all processes must call them alike.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from curiosity_bench import ranks
from curiosity_bench.errors import DivergenceError


class Optimiser(nn.Module):
    """AdamW with gradient clipping, which refuses to apply a non-finite gradient."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        *,
        learning_rate: float,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        weight_decay: float = 0.0,
        max_gradient_norm: float = math.inf,
        maximise: bool = False,
    ) -> None:
        super().__init__()
        self._trained = list(parameters)
        self._max_gradient_norm = max_gradient_norm
        self._adam = torch.optim.AdamW(
            self._trained,
            learning_rate,
            betas,
            epsilon,
            weight_decay,
            maximize=maximise,
            fused=True,
        )

    def step(self, *losses: Tensor) -> float:
        """Descend the losses, plus any gradient already accumulated. Returns its norm."""
        for loss in losses:
            loss.backward(inputs=self._trained)
        ranks.average_gradients(self._trained)
        if self._max_gradient_norm < math.inf:
            norm = float(nn.utils.clip_grad_norm_(self._trained, self._max_gradient_norm))
        else:  # several times quicker for small networks
            gradients = [p.grad.flatten() for p in self._trained if p.grad is not None]
            norm = float(torch.cat([torch.zeros(0), *gradients]).norm())
        if not math.isfinite(norm):
            raise DivergenceError("a gradient is not finite")
        self._adam.step()
        self._adam.zero_grad()
        return norm

    def set_learning_rate(self, learning_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = learning_rate

    def get_extra_state(self) -> dict[str, Any]:
        return self._adam.state_dict()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state)


class RunningMoments(nn.Module):
    """Mean and variance of all samples so far. With `decay`, each update first multiplies the
    weight of the earlier samples by it."""

    mean: Tensor
    variance: Tensor
    weight: Tensor

    def __init__(self, *shape: int, decay: float | None = None) -> None:
        super().__init__()
        self._decay = 1.0 if decay is None else decay
        self.register_buffer("mean", torch.zeros(shape, dtype=torch.float64))
        self.register_buffer("variance", torch.ones(shape, dtype=torch.float64))
        self.register_buffer("weight", torch.zeros((), dtype=torch.float64))

    @property
    def deviation(self) -> Tensor:
        """The standard deviation, kept above zero so that it can divide."""
        return (self.variance + 1e-12).sqrt()

    @torch.no_grad()
    def update(self, samples: Tensor) -> None:
        """`samples` is [..., *shape]."""
        samples = samples.reshape(-1, *self.mean.shape).double()
        variance, mean = torch.var_mean(samples, dim=0, correction=0)
        self.weight = self.weight * self._decay
        for part in ranks.each((len(samples), mean, variance)):
            self._merge(*part)

    def _merge(self, count: int, mean: Tensor, variance: Tensor) -> None:
        self.weight = self.weight + count
        share = count / self.weight
        shift = mean - self.mean
        self.mean = self.mean + share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * variance
