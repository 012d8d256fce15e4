"""A GRU whose state clears at episode starts, which `torch.nn.GRU` cannot do mid-sequence."""

import torch
from torch import Tensor, nn

from curiosity_bench.nn.encoders import orthogonal


class EpisodeGRU(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.from_input = orthogonal(nn.Linear(inputs, 3 * hidden), gain=1)
        self.from_state = orthogonal(nn.Linear(hidden, 3 * hidden), gain=1)

    def forward(self, inputs: Tensor, episode_starts: Tensor, state: Tensor) -> Tensor:
        """Inputs [T, N, inputs], starts [T, N], state [N, hidden] to states [T, N, hidden]."""
        sizes = [2 * self.hidden, self.hidden]
        input_gates, input_news = self.from_input(inputs).split(sizes, -1)
        states = []
        for gates, news, starts in zip(input_gates, input_news, episode_starts, strict=True):
            state = state.masked_fill(starts[:, None], 0)
            state_gates, state_news = self.from_state(state).split(sizes, -1)
            reset, keep = torch.sigmoid(gates + state_gates).chunk(2, -1)
            state = torch.lerp(torch.tanh(torch.addcmul(news, reset, state_news)), state, keep)
            states.append(state)
        return torch.stack(states)
