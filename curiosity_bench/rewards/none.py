"""No curiosity: the control."""

from typing import Any

import torch
from torch import Tensor

from curiosity_bench.contracts import Reward, Rollout


class NoReward(Reward):
    novelty = "none"

    def score(self, rollout: Rollout, state: Any) -> tuple[Tensor, Any]:
        return torch.zeros(rollout.actions.shape), state
