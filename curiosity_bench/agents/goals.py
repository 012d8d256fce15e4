"""These helpers encode an environment's goal and feed it to an agent."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from curiosity_bench.contracts import GOAL, AgentInput


class Goals(NamedTuple):
    """This holds the goal tokens of a sequence, and says which one each step has."""

    tokens: Tensor  # [N, G, width]: one for each episode that a sequence touches
    chosen: Tensor  # [T, N]: the index of each step's goal, along G

    def by_step(self) -> Tensor:
        """Return each step's goal token, [T, N, width]."""
        return self.tokens[torch.arange(len(self.tokens)), self.chosen]


def encode_goals(inputs: AgentInput, encode: Callable[[Tensor], Tensor]) -> Goals:
    """Encode the goals in `inputs` once an episode, not once a step. `encode` maps goal
    observations [N, G, ...] to tokens [N, G, width]."""
    episodes = inputs.episode_starts.cumsum(0)
    chosen = episodes - episodes[0]
    count = 1 if len(chosen) == 1 else int(chosen.max()) + 1  # acting must not wait for a GPU
    # An environment with fewer episodes than the rest repeats its first, which no step chooses.
    firsts = (chosen[..., None] == torch.arange(count)).byte().argmax(0)  # [N, G]
    images = inputs.observations[GOAL][firsts, torch.arange(len(firsts))[:, None]]
    return Goals(encode(images), chosen)


class GoalInput(nn.Module):
    """This layer gives a goal to agents without attention. It adds to each frame's token a linear
    map of the goal's token and of the elementwise product of the two.

    Its weight starts at zero, and also loads as zero from an explorer that was trained without
    goals. So the explorer acts as before until it is fine-tuned.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, 2 * width))
        self.register_load_state_dict_pre_hook(zero_if_absent)

    def forward(self, frames: Tensor, goals: Goals) -> Tensor:
        """Return the tokens `frames` [T, N, width] with the goal's term added."""
        goal = goals.by_step()
        return frames + torch.cat([goal, goal * frames], -1) @ self.weight.T


def zero_if_absent(module: Any, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Give `module` a weight of zeros if the `weights` that are being loaded have none for it."""
    weights.setdefault(f"{prefix}weight", torch.zeros_like(module.weight))
