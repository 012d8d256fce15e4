"""The mapping baselines: Active Neural SLAM (Chaplot et al., 2020) and Occupancy Anticipation
(Ramakrishnan et al., 2020). docs/agents.md says how they are reduced."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from curiosity_bench.agents.mapping import pilot
from curiosity_bench.agents.mapping.goal_policy import VIEW_LAYERS, GoalPolicy
from curiosity_bench.agents.mapping.labels import anticipated
from curiosity_bench.agents.mapping.mappers import (
    LABEL,
    PROJECTION,
    RGB_SIDE,
    AnticipatingMapper,
    Mapper,
    RGBMapper,
)
from curiosity_bench.agents.mapping.world import add_local_map, draw_view
from curiosity_bench.contracts import (
    OBSERVATION,
    STREAMS,
    AgentInput,
    AgentOutput,
    AgentState,
    Specs,
    UsageError,
)
from curiosity_bench.nn.actions import sample
from curiosity_bench.rollout.hierarchy import Decision, HierarchicalAgent, ReplaySettings
from curiosity_bench.runtime.ranges import Count, Positive
from curiosity_bench.runtime.threads import thread_map
from curiosity_bench.sim import occupancy
from curiosity_bench.sim.projection import CELL, OCCUPIED, places_of, project

_GOAL_CELLS = 8  # between neighbouring goals
_Height = Annotated[float, Field(ge=occupancy.LOWEST, le=occupancy.HIGHEST)]


@dataclass(frozen=True, kw_only=True)
class MappingSettings:
    """These are the `agent.*` settings of the four mapping baselines. Lengths are in metres."""

    band: tuple[_Height, _Height]  # the heights over the floor at which geometry is an obstacle
    goals: Literal["learned", "random"]
    goal_steps: Count
    map_size: Annotated[float, Field(ge=4, le=200)]
    waypoint: Positive
    normalise_frames: bool = False
    obstacle_odds: Positive = 1.0
    replay: ReplaySettings | None = None

    def __post_init__(self) -> None:
        if self.band[1] - self.band[0] < occupancy.SLAB:
            raise UsageError("agent.band must give a lower height, and then one 5 cm or more over.")


class MappingAgent(HierarchicalAgent):
    """It adds each frame's local map to a world map, and flies to goals that a policy sets on it.

    By itself this is ANS-depth, whose local map is the projection of true depth.
    """

    needs: ClassVar[tuple[str, ...]] = ("depth", "pose")
    side: ClassVar[int] = RGB_SIDE  # of a local map, in cells

    def __init__(self, specs: Specs, settings: MappingSettings) -> None:
        super().__init__(specs)
        if not specs.camera or "depth" not in specs.channels:
            raise UsageError("a mapping agent needs a drone's environment, such as env=houses.")
        self._settings = settings
        scale = specs.channels["depth"].shape[0] / specs.channels[OBSERVATION].shape[0]
        self._lens = specs.camera.intrinsics * scale
        self._actions = [specs.actions.index(name) for name in ("forward", "right", "left")]
        forward, right, _ = specs.camera.motions[self._actions]
        self._stride = float(forward[2, 3]) / CELL
        self._headings = round(math.tau / math.asin(right[0, 2]))
        self._pixels = round(settings.map_size / CELL / _GOAL_CELLS)
        self._cells = self._pixels * _GOAL_CELLS
        self.goal_steps, self.learns_goals = settings.goal_steps, settings.goals == "learned"
        self.goal_policy = GoalPolicy(self._pixels)
        self.mapper = self._make_mapper(settings.normalise_frames)
        self.replay = settings.replay if self.mapper else None
        self.register_buffer("goal_seed", torch.randint(2**62, ()))

    def _make_mapper(self, normalise: bool) -> Mapper | None:
        return None

    def supervised_part(self) -> Mapper:
        """Return the mapper."""
        assert self.mapper
        return self.mapper

    def projections(self, channels: Mapping[str, Tensor]) -> Tensor:
        """Return the local maps [B, 2, side, side] that the true depth in `channels` shows."""
        depth = channels["depth"].numpy()
        return torch.from_numpy(project(depth, self._lens, self._settings.band, self.side))

    def anticipated(self, channels: Mapping[str, Tensor], projections: Tensor) -> Tensor:
        """Return the true local maps, behind furniture too, given their `projections`."""
        columns = channels["occupancy"].numpy()
        return torch.from_numpy(anticipated(columns, projections.numpy(), self._settings.band))

    def examples(self, channels: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return what the mapper reads of each frame, and the label that it learns."""
        projections = self.projections(channels)
        anticipates = "occupancy" in self.trains_on
        label = self.anticipated(channels, projections) if anticipates else projections
        example = {OBSERVATION: channels[OBSERVATION], LABEL: label}
        return example | ({PROJECTION: projections} if "depth" in self.needs else {})

    def local_maps(self, channels: Mapping[str, Tensor]) -> Tensor:
        """Return the probabilities of occupied and explored, [B, 2, side, side].

        A learned mapper is unsure how far off a wall is, and spreads it so thinly that no cell
        would block. So the odds of occupied are multiplied by `obstacle_odds`.
        """
        seen = {PROJECTION: self.projections(channels)} if "depth" in self.needs else {}
        if not self.mapper:
            return seen[PROJECTION].float()
        logits = self.mapper.logits({**channels, **seen}).detach().contiguous()
        logits[:, OCCUPIED] += math.log(self._settings.obstacle_odds)
        return logits.sigmoid()

    def initial_state(self, num_envs: int) -> AgentState:
        """Return a blank world map for each environment, and no goal."""

        def zeros(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros(num_envs, *shape, dtype=dtype)

        return {
            "world": zeros(torch.uint8, 3, self._cells, self._cells),
            "corner": zeros(torch.float64, 3),  # of the map, as a place in the scene
            "place": zeros(torch.float64, 3),  # on the map
            "pilot": zeros(torch.int64, pilot.MEMORY),
            "clock": zeros(torch.int64),  # it runs on through episodes
            "view": zeros(torch.uint8, VIEW_LAYERS, self._pixels, self._pixels),
            "goal": zeros(torch.int64),
            "log_prob": zeros(torch.float32),
        }

    def last_decision(self, state: AgentState) -> Decision:
        """Return the goals that all environments last got together."""
        return Decision(state["view"], state["goal"], state["log_prob"])

    def step(self, inputs: AgentInput, state: AgentState) -> tuple[AgentOutput, AgentState]:
        """Map the new frame, set any goal that is due, and give the pilot's move probability 1."""
        starts, clock = inputs.episode_starts, state["clock"]
        state = self._mapped(inputs, state) | {"clock": clock + 1}
        values = torch.zeros(len(starts), len(STREAMS))
        is_due = clock % self.goal_steps == 0
        if len(due := (is_due | starts).nonzero()[:, 0]):
            decision, values[due] = self._decide(state, due)
            state["pilot"][due, pilot.GOAL_X] = self._cell_of(decision.goals // self._pixels)
            state["pilot"][due, pilot.GOAL_Z] = self._cell_of(decision.goals % self._pixels)
            state["pilot"][due, pilot.LENGTH] = 0
            if is_due.all():
                state |= dict(zip(("view", "goal", "log_prob"), decision, strict=True))
        drones = zip(*(state[name].numpy() for name in ("world", "pilot", "place")), strict=True)
        reach = self._settings.waypoint / CELL, self._headings
        moves = thread_map(
            lambda x: self._actions[pilot.next_move(x[0], x[1], x[2], *reach)], drones
        )
        chosen = functional.one_hot(torch.tensor(moves), len(self.specs.actions))
        return AgentOutput(chosen.float().log(), values), state

    @staticmethod
    def _cell_of(pixels: Tensor) -> Tensor:
        return pixels * _GOAL_CELLS + _GOAL_CELLS // 2

    def _mapped(self, inputs: AgentInput, state: AgentState) -> AgentState:
        """Return the state with the last move and the new frame on its maps."""
        starts = inputs.episode_starts
        in_scene = torch.from_numpy(places_of(inputs.observations["pose"].numpy()))
        centred = functional.pad(in_scene[:, :2] - self._cells / 2, (0, 1))
        corner = torch.where(starts[:, None], centred, state["corner"])
        places = in_scene - corner
        places[:, :2].clamp_(1, self._cells - 1.001)  # a drone off its map turns back towards it
        worlds, pilots = state["world"].clone(), state["pilot"].clone()
        worlds[starts], pilots[starts] = 0, 0
        before = torch.where(starts[:, None], places, state["place"]).numpy()
        moves = {action: move for move, action in enumerate(self._actions)}
        parts = worlds, pilots, places, self.local_maps(inputs.observations)
        for world, memory, place, local, last, action in zip(
            *(part.numpy() for part in parts), before, inputs.previous_actions.tolist(), strict=True
        ):
            add_local_map(world, local, place)
            move = moves.get(action, pilot.NO_MOVE)
            pilot.note_move(world, memory, move, (last, place), self._stride, self._headings)
        return state | {"world": worlds, "corner": corner, "place": places, "pilot": pilots}

    def _decide(self, state: AgentState, due: Tensor) -> tuple[Decision, Tensor]:
        """Return new goals for the environments `due`, and the goal policy's values."""
        views = state["view"][due]
        draws = torch.empty(len(due), 1, dtype=torch.float64)
        for row, env in enumerate(due.tolist()):
            draw_view(state["world"][env].numpy(), state["place"][env].numpy(), views[row].numpy())
            # A hash stands in for a generator, so that an episode goes alike in any batch.
            parts = self.goal_seed, state["corner"][env], state["clock"][env]
            digest = hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in parts)).digest()
            draws[row] = int.from_bytes(digest[:6]) / 2**48
        (logits, values), _ = self.goal_policy(AgentInput({OBSERVATION: views}, due, due), {})
        log_probs = (logits.detach() * self.learns_goals).log_softmax(-1)
        goals = sample(log_probs.exp(), draws)
        return Decision(views, goals, log_probs.gather(1, goals[:, None])[:, 0]), values.detach()


class AnsRGBAgent(MappingAgent):
    """ANS-RGB predicts the depth projection from the frame."""

    needs = ("pose",)
    trains_on = ("depth",)

    def _make_mapper(self, normalise: bool) -> Mapper:
        return RGBMapper(normalise)


class _AnticipatingAgent(MappingAgent):
    def _make_mapper(self, normalise: bool) -> Mapper:
        return AnticipatingMapper(normalise, has_depth="depth" in self.needs)


class OccAntRGBAgent(_AnticipatingAgent):
    """OccAnt-RGB predicts true occupancy, behind furniture too, from the frame."""

    needs = ("pose",)
    trains_on = ("depth", "occupancy")


class OccAntRGBDAgent(_AnticipatingAgent):
    """OccAnt-RGBD predicts true occupancy from the frame and the depth projection, further out."""

    trains_on = ("occupancy",)
    side = occupancy.SIDE
