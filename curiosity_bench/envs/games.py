"""A batch of simulators that each run one episode at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from curiosity_bench.contracts import EpisodeMap, Specs
from curiosity_bench.envs.seeded import LAYOUT, NOISE, Frame, SeededEnv, Step, stack_frames


class Outcome(NamedTuple):
    frame: Frame
    reward: float
    terminated: bool
    truncated: bool


class Game(ABC):
    @abstractmethod
    def start(self, layout: np.random.Generator, noise: np.random.Generator) -> Frame:
        """Begin an episode that depends on these two alone."""

    @abstractmethod
    def act(self, action: int) -> Outcome: ...

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """Of the episode so far."""

    @abstractmethod
    def render(self) -> np.ndarray: ...

    def state(self) -> Any:
        """What happened since `start`, or None if that cannot be saved."""
        return None

    def carry_on(self, state: Any) -> None:
        """Called after a `start` like the saved episode's."""
        raise NotImplementedError

    def episode_map(self, number: int) -> EpisodeMap | None:
        return None

    def close(self) -> None:
        return None


class GameEnv(SeededEnv):
    def __init__(self, games: Sequence[Game], specs: Specs, each: Callable[..., Any] = map) -> None:
        """`each` is `thread_map` for a simulator that releases the GIL."""
        super().__init__(len(games), specs)
        self._games, self._each = games, each

    def render(self) -> tuple[Any, ...]:
        return tuple(game.render() for game in self._games)

    def close_extras(self, **options: Any) -> None:
        for game in self._games:
            game.close()

    def state_dict(self) -> dict[str, Any] | None:
        states = [game.state() for game in self._games]
        return None if states[0] is None else self._counters() | {"games": states}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._load_counters(state)
        self._start_all()
        for game, saved in zip(self._games, state["games"], strict=True):
            game.carry_on(saved)

    def _start(self, index: int) -> Frame:
        keys = (self._episode_key(tag, index) for tag in (LAYOUT, NOISE))
        return self._games[index].start(*map(np.random.default_rng, keys))

    def _start_all(self) -> Frame:
        return stack_frames([self._start(index) for index in range(self.num_envs)])

    def _step_all(self, actions: np.ndarray) -> Step:
        moves = zip(self._games, actions.tolist(), strict=True)
        outcomes = self._each(lambda move: move[0].act(move[1]), moves)
        frames, rewards, terminated, truncated = map(list, zip(*outcomes, strict=True))
        info: dict[str, Any] = {}
        for index, game in enumerate(self._games):
            if terminated[index] or truncated[index]:
                self._finish(info, index, frames[index], game.metrics())
                if self._held_out is not None and (seen := game.episode_map(self._held_out[index])):
                    self._maps[index] = seen
                self._episodes[index] += 1
                frames[index] = self._start(index)
        ends = np.array(terminated, bool), np.array(truncated, bool)
        return stack_frames(frames), np.array(rewards, float), *ends, info
