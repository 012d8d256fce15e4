"""A mesh made ready to fly in, and the sets of them that an environment draws from."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from curiosity_bench.envs.drone.body import Place
from curiosity_bench.envs.drone.mesh import Mesh
from curiosity_bench.envs.drone.renderer import Renderer
from curiosity_bench.envs.drone.screens import place_screens
from curiosity_bench.envs.drone.storeys import Storey, find_storeys
from curiosity_bench.errors import UsageError

Split = Literal["train", "held_out"]

_START_TRIES = 1000


class Scene:
    def __init__(self, name: str, mesh: Mesh) -> None:
        self.name = name
        self.mesh = mesh
        self.renderer = Renderer(mesh)
        self.storeys = find_storeys(mesh.triangles, self.renderer.rays)
        self._screens: dict[float, np.ndarray] = {}  # by a storey's height
        if not self.storeys:
            raise UsageError(
                f"{name} has no floor with walls around it to start from. If it lies on its side "
                "or is not in metres, set env.up or env.scale."
            )

    def screens(self, storey: Storey) -> np.ndarray:
        if storey.height not in self._screens:
            self._screens[storey.height] = place_screens(self.renderer, storey)
        if not len(self._screens[storey.height]):
            raise UsageError(f"{self.name} has no flat wall for a screen. Set env.noise=none.")
        return self._screens[storey.height]

    def draw_start(self, rng: np.random.Generator) -> tuple[Storey, Place]:
        """Uniform over the floor and over headings."""
        sizes = np.array([len(storey.starts) for storey in self.storeys])
        for _ in range(_START_TRIES):
            storey = self.storeys[rng.choice(len(sizes), p=sizes / sizes.sum())]
            x, z = storey.starts[rng.integers(len(storey.starts))].tolist()
            place = Place(x, z, rng.uniform(0, 2 * np.pi))
            if storey.allows(place, place):
                return storey, place
        raise UsageError(f"{self.name} has no start where the drone touches nothing.")


class SceneSet(ABC):
    """Scenes by split and number."""

    @abstractmethod
    def size(self, split: Split) -> int: ...

    @abstractmethod
    def identities(self, split: Split) -> tuple[str, ...]:
        """Names that change whenever the scenes' contents do."""

    @abstractmethod
    def load(self, split: Split, number: int) -> Scene: ...
