"""What a flight is for."""

from abc import ABC, abstractmethod

import numpy as np

from curiosity_bench.camera import Camera
from curiosity_bench.contracts import EpisodeMap
from curiosity_bench.envs.drone.flight import Flight
from curiosity_bench.envs.drone.protocols import Protocol
from curiosity_bench.envs.drone.scoring import score_flight

EARLY = 256
"""A task is also scored at this step, since given long enough even aimless flight succeeds."""


class Task(ABC):
    """Of one episode. Its state follows from its seed and the path flown, so it is never saved."""

    def __init__(self, flight: Flight) -> None:
        self.flight = flight

    def arrive(self, step: int) -> tuple[float, bool]:
        """The reward for reaching `flight.path[step]`, and whether that ends the episode."""
        return 0.0, False

    def paint(
        self, colour: np.ndarray, depth: np.ndarray, camera: Camera, pose: np.ndarray
    ) -> None:
        """Add the task's objects to a finished frame."""
        return

    def progress(self) -> dict[str, float]:
        """Metrics that are cheap enough for every training episode."""
        return {}

    @abstractmethod
    def score(
        self, protocol: Protocol, rng: np.random.Generator
    ) -> tuple[dict[str, float], EpisodeMap]:
        """Of a finished held-out episode."""


class Exploring(Task):
    """It pays nothing and ends only on time."""

    def score(
        self, protocol: Protocol, rng: np.random.Generator
    ) -> tuple[dict[str, float], EpisodeMap]:
        return score_flight(self.flight, protocol, rng)
