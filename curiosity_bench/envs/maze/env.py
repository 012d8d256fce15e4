"""The maze tests whether a reward leads an agent past things that cannot be predicted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field

from curiosity_bench.contracts import OBSERVATION, Metric, Provenance, Specs
from curiosity_bench.envs.maze import pictures, rules
from curiosity_bench.envs.maze.art import parse_maze, read_maze
from curiosity_bench.envs.maze.layouts import LAYOUTS
from curiosity_bench.envs.maze.rules import ACTIONS, BLOCK_VALUE, STATIC, VIEW
from curiosity_bench.envs.seeded import LAYOUT, NOISE, Frame, SeededEnv, Step
from curiosity_bench.errors import UsageError
from curiosity_bench.runtime.ranges import Fraction

_COINS = 2
_PHASES = 4
_USUAL_STRENGTH = {"none": 0.0, "brownian": 1.0, "pixel": 0.25, "on_demand": 1.0}


@dataclass(frozen=True, kw_only=True)
class MazeSettings:
    """These are the `env.*` settings of `env=maze`. docs/environments.md describes them."""

    layout: Literal["small", "tuning", "large", "twisted"]
    map: str | None
    episode_steps: Annotated[int, Field(ge=_PHASES, le=10_000)] | None
    noise: Literal["none", "brownian", "pixel", "on_demand"]
    noise_strength: Fraction | None

    def __post_init__(self) -> None:
        if self.noise == "none" and self.noise_strength:
            raise UsageError("env.noise_strength needs env.noise=brownian, pixel or on_demand.")


class MazeEnv(SeededEnv):
    """This environment steps a batch of mazes.

    Episodes end only at the time limit. A coin gives a task reward of 1.
    """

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
        channels: dict[str, spaces.Box] = {
            OBSERVATION: spaces.Box(-0.5, BLOCK_VALUE, (VIEW, VIEW, 4), np.float32),
            "cell": spaces.Box(0, max(maze.walls.shape), (2,), np.int64),
        }
        specs = Specs(channels=channels, actions=ACTIONS, privileged=frozenset({"cell"}))
        super().__init__(num_envs, specs)
        self._length = settings.episode_steps or (500 if self._layout in ("large", "map") else 64)
        self._noise, strength = settings.noise, settings.noise_strength
        self._strength = _USUAL_STRENGTH[self._noise] if strength is None else strength

        blocks, coins = len(maze.track_lengths), min(_COINS, len(maze.coin_cells))
        times = num_envs, self._length + 1
        self._now = rules.Episodes(
            steps=np.zeros(num_envs, np.int64),
            paths=np.zeros((*times, 2), np.int64),
            blocks=np.zeros((num_envs, blocks), np.int64),
            headings=np.zeros((num_envs, blocks), np.int64),
            coins=np.zeros((num_envs, coins, 2), np.int64),
            coins_left=np.zeros((num_envs, coins), bool),
        )
        self._limits = np.zeros(num_envs, np.int64)
        # An episode's noise is drawn as it starts, so no environment's depends on another's.
        self._block_strikes = np.zeros((*times, blocks), bool)
        self._block_shifts = np.zeros((*times, blocks), np.int8)
        self._static = np.zeros((*times, VIEW, VIEW), np.int8)
        self._shows_static = np.zeros(num_envs, bool)

    def provenance(self) -> Provenance:
        """Record the layout, the noise's strength and the drawing's digest, for both splits."""
        scenes = (f"maze/{self._maze.digest}",)
        facts: dict[str, Any] = {"layout": self._layout, "noise_strength": self._strength}
        return Provenance(train_scenes=scenes, held_out_scenes=scenes, facts=facts)

    def render(self) -> tuple[Any, ...]:
        """Return a top-down picture of each whole maze, [H, W, 3] uint8."""
        maze, now, frames = self._maze, self._now, self._observe()
        blocks = maze.track_starts + now.blocks[..., None] * maze.track_axes  # [N, blocks, 2]
        static = frames[OBSERVATION][..., STATIC]
        return tuple(
            pictures.moment(maze, cell, blocks[n], now.coins[n, now.coins_left[n]], static[n])
            for n, cell in enumerate(frames["cell"])
        )

    def state_dict(self) -> dict[str, Any]:
        """Return the episode counters and all that changes within an episode."""
        arrays = [torch.tensor(array) for array in (*self._now, self._shows_static)]
        return self._counters() | {"arrays": arrays}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Start the saved episodes again, which redraws their noise, and restore their progress."""
        self._load_counters(state)
        self._start_all()
        for array, saved in zip((*self._now, self._shows_static), state["arrays"], strict=True):
            array[:] = saved.numpy()

    def _start_all(self) -> Frame:
        for index in range(self.num_envs):
            self._start(index)
        return self._observe()

    def _start(self, index: int) -> None:
        maze, now = self._maze, self._now
        self._limits[index] = self._length
        if self._held_out is None and self._episodes[index] == 0:
            # Short first episodes spread the batch over the phases of an episode.
            self._limits[index] -= self._length * (index % _PHASES) // _PHASES
        now.steps[index], now.paths[index, 0] = 0, maze.start
        now.blocks[index], now.headings[index] = 0, 1
        rng = np.random.default_rng(self._episode_key(LAYOUT, index))
        now.coins[index] = maze.coin_cells[rng.permutation(len(maze.coin_cells))[:_COINS]]
        now.coins_left[index] = True
        self._shows_static[index] = self._noise == "pixel"
        if self._noise == "none":
            return
        rng = np.random.default_rng(self._episode_key(NOISE, index))
        if self._noise == "brownian":
            shape = self._block_shifts.shape[1:]
            self._block_strikes[index] = rng.random(shape) < self._strength
            self._block_shifts[index] = rng.integers(-1, 2, shape, np.int8)
        else:
            strikes = rng.random((self._length + 1, 1, 1)) < self._strength
            self._static[index] = strikes * rng.integers(0, 2, self._static.shape[1:], np.int8)

    def _step_all(self, actions: np.ndarray) -> Step:
        maze, now = self._maze, self._now
        taken = rules.move_agents(now, actions.astype(np.int64), maze.walls, maze.twists)
        rules.move_blocks(now, maze.track_lengths, self._block_strikes, self._block_shifts)
        if self._noise == "on_demand":
            self._shows_static = actions == ACTIONS.index("stay")

        frames, truncated = self._observe(), now.steps == self._limits
        info: dict[str, Any] = {}
        for index in np.flatnonzero(truncated).tolist():
            last = {name: channel[index] for name, channel in frames.items()}
            self._finish(info, index, last, self._score(index))
            self._episodes[index] += 1
            self._start(index)
        frames = self._observe() if info else frames
        return frames, taken, np.zeros(self.num_envs, bool), truncated, info

    def _observe(self) -> Frame:
        maze, now = self._maze, self._now
        views, cells = rules.look(now, maze.walls, maze.track_starts, maze.track_axes)
        if len(shown := self._shows_static.nonzero()[0]):
            views[shown, :, :, STATIC] = self._static[shown, now.steps[shown]]
        return {OBSERVATION: views, "cell": cells}

    def _score(self, index: int) -> dict[str, float]:
        if self._now.steps[index] < self._length:
            return {}  # a shortened first episode would pull the means down
        path, visited = self._now.paths[index], np.zeros_like(self._maze.walls)
        visited[*path.T] = True
        trackers = int(visited[*self._maze.trackers.T].sum())
        if self._held_out is not None:
            caption = f"episode {self._held_out[index]}: {trackers} of 4 trackers"
            self._maps[index] = pictures.episode_map(self._maze, path, caption)
        coins = int((~self._now.coins_left[index]).sum())
        return {"trackers": trackers, "cells_visited": int(visited.sum()), "coins": coins}
