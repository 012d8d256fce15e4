"""A user's reward, whose settings have names that later releases gave to settings of their own."""

import torch

from curiosity_bench.contracts import Reward


class Namesake(Reward):
    def __init__(self, specs, seed, adam_epsilon: float = 1e-8, predictor_epochs: int = 1):
        super().__init__(specs, seed)

    def score(self, rollout, state):
        return rollout.actions.to(torch.float32), state
