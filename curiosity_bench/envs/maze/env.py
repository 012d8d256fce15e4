"""A batch of mazes. It tests whether a reward leads past things that cannot be predicted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from gymnasium import spaces
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from curiosity_bench.contracts import OBSERVATION, Metric, Provenance, Specs
from curiosity_bench.envs.maze import pictures
from curiosity_bench.envs.maze.art import parse_maze, read_maze
from curiosity_bench.envs.maze.layouts import LAYOUTS
from curiosity_bench.envs.seeded import LAYOUT, NOISE, Frame, SeededEnv, Step
from curiosity_bench.errors import UsageError
from curiosity_bench.ranges import Fraction

ACTIONS = ("stay", "up", "right", "down", "left")
_MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # clockwise
_VIEW, _REACH = 5, 2
_WALL, _BLOCK, _COIN, _STATIC = range(4)  # the view's layers
_BLOCK_VALUE = 2.0
_COINS = 2
_PHASES = 4
_USUAL_STRENGTH = {"none": 0.0, "brownian": 1.0, "pixel": 0.25, "on_demand": 1.0}


@dataclass(frozen=True, kw_only=True)
class MazeSettings:
    layout: Literal["small", "large", "twisted"]
    map: str | None
    episode_steps: Annotated[int, Field(ge=_PHASES, le=10_000)] | None
    noise: Literal["none", "brownian", "pixel", "on_demand"]
    noise_strength: Fraction | None

    def __post_init__(self) -> None:
        if self.noise == "none" and self.noise_strength:
            raise UsageError("env.noise_strength needs env.noise=brownian, pixel or on_demand.")


class MazeEnv(SeededEnv):
    """Episodes end on time only. A coin pays a task reward of 1."""

    metrics = (
        Metric("trackers", "training_window"),
        Metric("cells_visited", "training_window"),
        Metric("coins", "held_out"),
    )

    def __init__(self, num_envs: int, settings: MazeSettings) -> None:
        self._layout = "map" if settings.map else settings.layout
        self._maze = maze = (
            read_maze(Path(settings.map))
            if settings.map
            else parse_maze(LAYOUTS[settings.layout], settings.layout)
        )
        channels = {
            OBSERVATION: spaces.Box(-0.5, _BLOCK_VALUE, (_VIEW, _VIEW, 4), np.float32),
            "cell": spaces.Box(0, max(maze.walls.shape), (2,), np.int64),
        }
        specs = Specs(channels=channels, actions=ACTIONS, privileged=frozenset({"cell"}))
        super().__init__(num_envs, specs)
        self._length = settings.episode_steps or (500 if self._layout in ("large", "map") else 64)
        self._noise, strength = settings.noise, settings.noise_strength
        self._strength = _USUAL_STRENGTH[self._noise] if strength is None else strength
        walled = np.pad(maze.walls, _REACH, constant_values=True) - np.float32(0.5)
        self._wall_views = sliding_window_view(walled, (_VIEW, _VIEW))  # [rows, columns, 5, 5]
        self._all = np.arange(num_envs)

        blocks, coins = len(maze.track_lengths), min(_COINS, len(maze.coin_cells))
        self._steps = np.zeros(num_envs, np.int64)
        self._limits = np.zeros(num_envs, np.int64)
        self._cells = np.zeros((num_envs, 2), np.int64)
        self._paths = np.zeros((num_envs, self._length + 1, 2), np.int64)
        self._blocks = np.zeros((num_envs, blocks), np.int64)  # places along their tracks
        self._headings = np.zeros((num_envs, blocks), np.int64)  # ±1
        self._coins = np.zeros((num_envs, coins, 2), np.int64)
        self._coins_left = np.zeros((num_envs, coins), bool)
        # An episode's noise is drawn as it starts, so no environment's depends on another's.
        sources, shape = (blocks, (blocks,)) if self._noise == "brownian" else (1, (_VIEW, _VIEW))
        self._strikes = np.zeros((num_envs, self._length + 1, sources), bool)
        self._draws = np.zeros((num_envs, self._length + 1, *shape), np.int8)
        self._static_shown = np.zeros(num_envs, bool)

    def provenance(self) -> Provenance:
        scenes = (f"maze/{self._maze.digest}",)
        facts: dict[str, Any] = {"layout": self._layout, "noise_strength": self._strength}
        return Provenance(train_scenes=scenes, held_out_scenes=scenes, facts=facts)

    def render(self) -> tuple[Any, ...]:
        blocks, static = self._block_cells(), self._observe()[OBSERVATION][..., _STATIC]
        return tuple(
            pictures.moment(
                self._maze,
                self._cells[i],
                blocks[i],
                self._coins[i, self._coins_left[i]],
                static[i],
            )
            for i in self._all
        )

    def state_dict(self) -> dict[str, Any]:
        return self._counters() | {"arrays": [torch.tensor(array) for array in self._changing()]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._load_counters(state)
        self._start_all()
        for array, saved in zip(self._changing(), state["arrays"], strict=True):
            array[:] = saved.numpy()

    def _changing(self) -> tuple[np.ndarray, ...]:
        """The arrays that change within an episode."""
        agent = self._steps, self._cells, self._paths
        return *agent, self._blocks, self._headings, self._coins_left, self._static_shown

    def _start_all(self) -> Frame:
        for index in range(self.num_envs):
            self._start(index)
        return self._observe()

    def _start(self, index: int) -> None:
        self._steps[index], self._limits[index] = 0, self._length
        if self._held_out is None and self._episodes[index] == 0:
            # Short first episodes spread the batch over the phases of an episode.
            self._limits[index] -= self._length * (index % _PHASES) // _PHASES
        self._cells[index] = self._paths[index, 0] = self._maze.start
        self._blocks[index], self._headings[index] = 0, 1
        rng = np.random.default_rng(self._episode_key(LAYOUT, index))
        chosen = rng.permutation(len(self._maze.coin_cells))[:_COINS]
        self._coins[index], self._coins_left[index] = self._maze.coin_cells[chosen], True
        if self._noise != "none":
            rng = np.random.default_rng(self._episode_key(NOISE, index))
            self._strikes[index] = rng.random(self._strikes.shape[1:]) < self._strength
            lowest = -1 if self._noise == "brownian" else 0
            self._draws[index] = rng.integers(lowest, 2, self._draws.shape[1:], np.int8)
        self._static_shown[index] = self._noise == "pixel" and self._strikes[index, 0, 0]

    def _step_all(self, actions: np.ndarray) -> Step:
        self._steps += 1
        moves = _MOVES[(actions - 1 + self._maze.twists[*self._cells.T]) % 4]
        moves[(actions == 0) | self._maze.walls[*(self._cells + moves).T]] = 0
        self._cells += moves
        self._paths[self._all, self._steps] = self._cells
        taken = self._coins_left & (self._coins == self._cells[:, None]).all(-1)
        self._coins_left &= ~taken
        self._move_blocks()
        if self._noise in ("pixel", "on_demand"):
            wanted = (actions == 0) | (self._noise == "pixel")
            self._static_shown = wanted & self._strikes[self._all, self._steps, 0]

        frames, truncated = self._observe(), self._steps == self._limits
        info: dict[str, Any] = {}
        for index in np.flatnonzero(truncated).tolist():
            last = {name: channel[index] for name, channel in frames.items()}
            self._finish(info, index, last, self._score(index))
            self._episodes[index] += 1
            self._start(index)
        frames = self._observe() if info else frames
        return frames, taken.sum(1, float), np.zeros(self.num_envs, bool), truncated, info

    def _move_blocks(self) -> None:
        ends = self._maze.track_lengths - 1
        self._headings[self._blocks == 0] = 1
        self._headings[self._blocks == ends] = -1
        shifts = self._headings
        if self._noise == "brownian":
            now = self._all, self._steps
            shifts = np.where(self._strikes[now], self._draws[now], shifts)
        self._blocks = np.minimum(np.maximum(self._blocks + shifts, 0), ends)

    def _block_cells(self) -> np.ndarray:
        """[N, blocks, 2]."""
        return self._maze.track_starts + self._blocks[..., None] * self._maze.track_axes

    def _observe(self) -> Frame:
        views = np.zeros((self.num_envs, _VIEW, _VIEW, 4), np.float32)
        views[..., _WALL] = self._wall_views[*self._cells.T]
        for layer, cells, shown, value in (
            (_BLOCK, self._block_cells(), True, _BLOCK_VALUE),
            (_COIN, self._coins, self._coins_left, 1.0),
        ):
            offsets = cells - self._cells[:, None]  # [N, things, 2]
            envs, things = np.nonzero(shown & (np.abs(offsets) <= _REACH).all(-1))
            rows, columns = offsets[envs, things].T + _REACH
            views[envs, rows, columns, layer] = value
        if self._static_shown.any():
            envs = np.flatnonzero(self._static_shown)
            views[envs, :, :, _STATIC] = self._draws[envs, self._steps[envs]]
        return {OBSERVATION: views, "cell": self._cells.copy()}

    def _score(self, index: int) -> dict[str, float]:
        if self._steps[index] < self._length:
            return {}  # a shortened first episode would pull the means down
        visited = np.zeros_like(self._maze.walls)
        visited[*self._paths[index].T] = True
        trackers = int(visited[*self._maze.trackers.T].sum())
        if self._held_out is not None:
            caption = f"episode {self._held_out[index]}: {trackers} of 4 trackers"
            self._maps[index] = pictures.episode_map(self._maze, self._paths[index], caption)
        coins = int((~self._coins_left[index]).sum())
        return {"trackers": trackers, "cells_visited": int(visited.sum()), "coins": coins}
