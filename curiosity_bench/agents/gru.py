"""`gru` is a frame encoder, a GRU, and linear actor and critic heads that read both."""

import torch
from torch import nn

from curiosity_bench.agents.aids import no_last_frame, stalls
from curiosity_bench.agents.goal_match import GoalMatch
from curiosity_bench.agents.goals import GoalInput, encode_goals
from curiosity_bench.agents.sequence import SequenceAgent
from curiosity_bench.contracts import (
    ANY_ACTIONS,
    GOAL,
    OBSERVATION,
    STREAMS,
    VECTOR,
    AgentInput,
    AgentOutput,
    AgentState,
    Specs,
)
from curiosity_bench.nn.encoders import FrameEncoder, orthogonal
from curiosity_bench.nn.gru import EpisodeGRU
from curiosity_bench.runtime.ranges import Count, NonNegative


class GRUAgent(SequenceAgent):
    """This recurrent actor-critic feeds a GRU each frame's features and the previous action.

    `convolutions` lists (channels, kernel, stride) for each layer of the encoder, `features` is the
    encoder's output size, and `hidden` is the GRU's. docs/agents.md explains the other settings.
    """

    action_kinds = ANY_ACTIONS
    replayable = True

    def __init__(
        self,
        specs: Specs,
        *,
        convolutions: list[tuple[Count, Count, Count]],
        features: Count,
        hidden: Count,
        normalise_frames: bool = False,
        stall_input: bool = False,
        depth_loss: NonNegative = 0.0,
        read_goal: bool = True,
        goal_match: bool = False,
    ) -> None:
        super().__init__(specs)
        space, self._reads_stalls = specs.channels[OBSERVATION], stall_input
        self.encoder = FrameEncoder(space, convolutions, features, normalise_frames)
        self.memory = EpisodeGRU(features + specs.codec.size + 1 + stall_input, hidden)
        self.actor = specs.codec.head(features + hidden)
        # Started at zero, the value head of a stream with no reward adds nothing to any gradient.
        self.critic = orthogonal(nn.Linear(features + hidden, len(STREAMS)), gain=0)
        has_goal = GOAL in specs.channels
        self.goal = GoalInput(features) if has_goal and not goal_match else None
        self.goal_match = GoalMatch(specs, features) if has_goal and goal_match else None
        self._reads_goal = read_goal
        beside = specs.channels.get(VECTOR)
        self.vector = None if beside is None else FrameEncoder(beside, [], features)
        self._add_depth_loss(features + hidden, depth_loss)

    def initial_state(self, num_envs: int) -> AgentState:
        """Return a zero hidden state, [N, hidden]."""
        state = no_last_frame(self.specs, num_envs) if self._reads_stalls else {}
        return state | {"hidden": torch.zeros(num_envs, self.memory.hidden)}

    def forward(self, inputs: AgentInput, state: AgentState) -> tuple[AgentOutput, AgentState]:
        """Return the logits and values of a [T, N] sequence, and the last hidden state."""
        frames = self.encoder(inputs.observations[OBSERVATION])  # [T, N, features]
        if self.vector:
            frames = frames + self.vector(inputs.observations[VECTOR])
        if self.goal and self._reads_goal:
            frames = self.goal(frames, encode_goals(inputs, self.encoder))
        if self.goal_match and self._reads_goal:
            frames = self.goal_match(frames, inputs)
        actions = self.specs.codec.encode_previous(inputs.previous_actions, inputs.episode_starts)
        parts = [frames, actions]
        kept: AgentState = {}
        if self._reads_stalls:
            stalled, kept = stalls(inputs, state)
            parts.append(stalled)
        tokens = torch.cat(parts, -1)
        hidden = self.memory(tokens, inputs.episode_starts, state["hidden"])  # [T, N, hidden]
        both = self._tap(torch.cat([frames, hidden], -1))
        return AgentOutput(self.actor(both), self.critic(both)), kept | {"hidden": hidden[-1]}
