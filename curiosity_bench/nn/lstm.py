"""An LSTM whose state clears at episode starts, which `torch.nn.LSTM` cannot do mid-sequence."""

import torch
from torch import Tensor, nn


class EpisodeLSTM(nn.Module):
    """The gates are in torch's order: input, forget, new, output."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, 4 * hidden)
        self.from_state = nn.Linear(hidden, 4 * hidden, bias=False)
        nn.init.xavier_uniform_(self.from_input.weight)
        nn.init.zeros_(self.from_input.bias)
        # A forget gate that starts nearly open lets a gradient reach back through the sequence.
        nn.init.constant_(self.from_input.bias[hidden : 2 * hidden], 2.0)

    def forward(self, inputs: Tensor, starts: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Inputs [T, N, inputs], starts [T, N] and state [N, 2, hidden] (the output and the cell)
        to outputs [T, N, hidden] and the next state."""
        (output, cell), outputs = state.unbind(1), []
        for gates, goes_on in zip(self.from_input(inputs), (~starts)[..., None], strict=True):
            gates = gates + self.from_state(output * goes_on)
            write, keep, new, show = gates.chunk(4, -1)
            cell = keep.sigmoid() * cell * goes_on + write.sigmoid() * new.tanh()
            output = show.sigmoid() * cell.tanh()
            outputs.append(output)
        return torch.stack(outputs), torch.stack([output, cell], 1)
