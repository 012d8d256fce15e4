"""The agent of Goli et al. (2026) and its ablations share everything here: all but the memory."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from curiosity_bench.agents.aids import no_last_frame, stalls
from curiosity_bench.agents.frames import FrameSettings, FrameTokens
from curiosity_bench.agents.goal_match import GoalMatch
from curiosity_bench.agents.goals import GoalInput, Goals, encode_goals
from curiosity_bench.agents.sequence import SequenceAgent
from curiosity_bench.contracts import (
    GOAL,
    OBSERVATION,
    STREAMS,
    VECTOR,
    AgentInput,
    AgentOutput,
    AgentState,
    Specs,
    UsageError,
)
from curiosity_bench.nn.attention import Sizes
from curiosity_bench.nn.encoders import FrameEncoder, orthogonal
from curiosity_bench.runtime.ranges import Count, NonNegative, Positive

_FEATURES = "dino_features"

MemoryFor = Literal["both", "actor", "critic"]


@dataclass(frozen=True, kw_only=True)
class TokenSettings:
    """These settings size a token agent's blocks and its frame encoder. `branch_scale` multiplies
    each residual branch, and with `read_goal` false the agent ignores any goal.
    docs/agents.md explains the last five."""

    width: Count
    heads: Count
    feed_forward: Count  # the hidden width of each block's MLP
    branch_scale: Positive
    read_goal: bool
    frame: FrameSettings
    normalise_frames: bool = False
    stall_input: bool = False
    depth_loss: NonNegative = 0.0
    silent_goal: bool = False
    goal_match: bool = False

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise UsageError(f"agent.heads={self.heads} must divide agent.width={self.width}.")

    @property
    def sizes(self) -> Sizes:
        """Return the sizes of one transformer block."""
        return Sizes(self.width, self.heads, self.feed_forward, self.branch_scale)


class TokenAgent(SequenceAgent):
    """This base agent has one token a frame, a memory over the tokens, and linear actor and critic
    heads. `memory_for` says which heads use the memory; any other sees the current frame alone."""

    sees_previous_action: ClassVar[bool] = True
    attends_to_goal: ClassVar[bool] = True  # otherwise `remember` has a `GoalInput` of its own

    def __init__(self, specs: Specs, settings: TokenSettings, memory_for: MemoryFor) -> None:
        super().__init__(specs)
        self._memory_for = memory_for
        self._reads_goal = settings.read_goal and GOAL in specs.channels
        width = settings.width
        self.frames = FrameTokens(specs, settings.frame, settings.sizes, settings.normalise_frames)
        self.pretrained_sha256 = self.frames.dino.sha256 if self.frames.dino else None
        self.input_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.actor = specs.codec.head(width)
        self.critic = orthogonal(nn.Linear(width, len(STREAMS)), gain=0)
        self.stall = nn.Parameter(torch.randn(width) / 2) if settings.stall_input else None
        has_goal = GOAL in specs.channels
        self._encodes_goal = has_goal and not settings.goal_match
        self.goal_match = GoalMatch(specs, width) if has_goal and settings.goal_match else None
        is_silent = settings.silent_goal and self.attends_to_goal and self._encodes_goal
        self.silent_goal = GoalInput(width) if is_silent else None
        beside = specs.channels.get(VECTOR)
        self.vector = None if beside is None else FrameEncoder(beside, [], width)
        self._add_depth_loss(2 * width, settings.depth_loss)

    def initial_state(self, num_envs: int) -> AgentState:
        """Return the state that does not belong to the memory: the last frame, if it is read."""
        return {} if self.stall is None else no_last_frame(self.specs, num_envs)

    @abstractmethod
    def remember(
        self, tokens: Tensor, starts: Tensor, goals: Goals | None, state: AgentState
    ) -> tuple[Tensor, AgentState]:
        """Apply the memory to `tokens` [T, N, width], and return its outputs [T, N, width] and the
        next state. `starts` [T, N] is true at the first frame of an episode."""

    def perceive(self, observations: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """Return the observations with the frames' DINOv2 features added, if the agent uses
        them."""
        if not self.frames.dino:
            return observations
        return {**observations, _FEATURES: self.frames.dino.of_frames(observations[OBSERVATION])}

    def forward(self, inputs: AgentInput, state: AgentState) -> tuple[AgentOutput, AgentState]:
        """Encode a [T, N] sequence, apply the memory, and return the heads' output and the
        state."""
        starts = inputs.episode_starts
        actions = inputs.previous_actions if self.sees_previous_action else None
        if actions is not None and self.specs.codec.shape:
            actions = self.specs.codec.encode_previous(actions, starts)
        features = inputs.observations[_FEATURES].flatten(0, 1) if self.frames.dino else None
        tokens = self._encode(inputs.observations[OBSERVATION], actions, features)
        if self.vector:
            tokens = tokens + self.vector(inputs.observations[VECTOR])
        seen, goals = tokens, None
        kept: AgentState = {}
        if self.goal_match and self._reads_goal:
            tokens = self.goal_match(tokens, inputs)
        elif self._reads_goal:
            goals = encode_goals(inputs, self._encode_goals)
        if self.silent_goal and goals:
            tokens, goals = self.silent_goal(tokens, goals), None
        if self.stall is not None:
            stalled, kept = stalls(inputs, state)
            tokens = tokens + stalled * self.stall

        recalled, next_state = self.remember(tokens, starts, goals, state)
        heads = dict.fromkeys(("actor", "critic"), self.output_norm(recalled))
        if self._memory_for != "both":
            # The same weights again, with each frame as an episode of its own.
            alone, _ = self.remember(tokens, torch.ones_like(starts), goals, state)
            heads["critic" if self._memory_for == "actor" else "actor"] = self.output_norm(alone)
        if self._tapped is not None:
            self._tap(torch.cat([seen, heads["actor"]], -1))
        output = AgentOutput(self.actor(heads["actor"]), self.critic(heads["critic"]))
        return output, next_state | kept

    def _encode(self, images: Tensor, actions: Tensor | None, features: Tensor | None) -> Tensor:
        """Return the tokens [A, B, width] of `images` [A, B, *shape]."""
        leading = images.shape[:2]
        if actions is None:
            actions = torch.full(leading, self.specs.codec.size)
        tokens = self.frames(images.flatten(0, 1), actions.flatten(0, 1), features)
        return self.input_norm(tokens).unflatten(0, leading)

    def _encode_goals(self, images: Tensor) -> Tensor:
        dino = self.frames.dino
        return self._encode(images, None, dino.of_goals(images.flatten(0, 1)) if dino else None)
