"""An input that says where in the frame the goal's colours are.

An explorer learns to ignore colour and texture, so its features hardly tell one room from another,
and a sparse reward is too little to teach them. Colour histograms tell rooms apart untrained.
"""

import torch
from torch import Tensor, nn

from curiosity_bench.agents.goals import encode_goals, zero_if_absent
from curiosity_bench.contracts import GOAL, OBSERVATION, AgentInput, Specs, UsageError
from curiosity_bench.nn.colours import colour_codes, is_rgb

STRIPS = 4
_LEVELS = 12  # of red, of green and of blue
_USUAL = 0.15  # about the match of two unrelated views
_GAIN = 24.0  # Adam moves all weights at one pace, and these few must move faster than the rest


def _histograms(images: Tensor, strips: int) -> Tensor:
    """Return the colours' shares [..., strips, bins] in upright strips of RGB `images`."""
    *leading, height, width, _ = images.shape
    strip = (torch.arange(width) * strips // width).repeat(height)  # [pixels]
    bins = strip * _LEVELS**3 + colour_codes(images, _LEVELS)
    counts = torch.zeros(*leading, strips * _LEVELS**3)
    counts = counts.scatter_add_(-1, bins, torch.ones(bins.shape)).unflatten(-1, (strips, -1))
    return counts.div_(counts.sum(-1, keepdim=True))


def colour_matches(inputs: AgentInput) -> Tensor:
    """Return how well each strip of each frame matches its goal, from the left, [T, N, STRIPS].

    A match is the squared Bhattacharyya coefficient of the two colour histograms: 1 if they are
    equal, and 0 if they share no colour.
    """
    goals = encode_goals(inputs, lambda images: _histograms(images, 1).sqrt_()[..., 0, :])
    frames = _histograms(inputs.observations[OBSERVATION], STRIPS).sqrt_()
    return frames.mul_(goals.by_step()[..., None, :]).sum(-1).square()


class GoalMatch(nn.Module):
    """This layer adds a linear map of the `colour_matches` to each frame's token.

    Like `GoalInput`, it starts at zero, and loads as zero from an explorer.
    """

    def __init__(self, specs: Specs, width: int) -> None:
        super().__init__()
        pictures = specs.channels[OBSERVATION], specs.channels[GOAL]
        if not all(map(is_rgb, pictures)):
            raise UsageError("agent.goal_match needs frames and goals in RGB. Set it to false.")
        self.weight = nn.Parameter(torch.zeros(width, STRIPS))
        self.register_load_state_dict_pre_hook(zero_if_absent)

    def forward(self, tokens: Tensor, inputs: AgentInput) -> Tensor:
        """Return the `tokens` [T, N, width] of `inputs` with the matches' term added."""
        return tokens + _GAIN * (colour_matches(inputs) - _USUAL) @ self.weight.T
