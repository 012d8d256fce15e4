"""`lstm` is the recurrent ablation of Goli et al. (2026): an LSTM replaces attention over time."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from curiosity_bench.agents.goals import GoalInput, Goals
from curiosity_bench.agents.tokens import MemoryFor, TokenAgent, TokenSettings
from curiosity_bench.contracts import ANY_ACTIONS, AgentState, Specs
from curiosity_bench.nn.attention import FeedForward, linear
from curiosity_bench.nn.lstm import EpisodeLSTM
from curiosity_bench.runtime.ranges import Count


@dataclass(frozen=True, kw_only=True)
class LSTMSettings(TokenSettings):
    """These settings add the LSTM's depth and hidden size, and which heads may use the memory."""

    layers: Count
    hidden: Count
    memory_for: MemoryFor


class LSTMAgent(TokenAgent):
    """This agent's memory is a stacked LSTM over the frame tokens."""

    action_kinds = ANY_ACTIONS
    replayable = True
    attends_to_goal = False

    def __init__(self, specs: Specs, settings: LSTMSettings) -> None:
        super().__init__(specs, settings, settings.memory_for)
        width, hidden = settings.width, settings.hidden
        self._state_shape = settings.layers, 2, hidden
        self.layers = nn.ModuleList(
            EpisodeLSTM(hidden if layer else width, hidden) for layer in range(settings.layers)
        )
        self.project = linear(hidden, width, width)
        self.adapter = FeedForward(settings.sizes)
        self.goal = GoalInput(width) if self._encodes_goal else None

    def initial_state(self, num_envs: int) -> AgentState:
        """Return zero hidden and cell states, [N, layers, 2, hidden]."""
        return super().initial_state(num_envs) | {"lstm": torch.zeros(num_envs, *self._state_shape)}

    def remember(
        self, tokens: Tensor, starts: Tensor, goals: Goals | None, state: AgentState
    ) -> tuple[Tensor, AgentState]:
        """Run the LSTM layers, add their projected output to the tokens, and apply an MLP block."""
        if self.goal and goals:
            tokens = self.goal(tokens, goals)
        outputs, states = tokens, []
        for layer, before in zip(self.layers, state["lstm"].unbind(1), strict=True):
            outputs, after = layer(outputs, starts, before)
            states.append(after)
        return self.adapter(tokens + self.project(outputs)), {"lstm": torch.stack(states, 1)}
