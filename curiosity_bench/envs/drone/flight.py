"""One episode of one drone."""

import operator
import zlib
from dataclasses import dataclass, field

import numpy as np

from curiosity_bench.camera import Camera
from curiosity_bench.envs.drone.body import Place
from curiosity_bench.envs.drone.renderer import Simulator
from curiosity_bench.envs.drone.scene import Scene
from curiosity_bench.envs.drone.storeys import Storey


@dataclass
class Flight:
    scene: Scene
    storey: Storey
    path: list[Place]  # the start, then the place after each step
    other_simulator: Simulator | None = None
    collisions: int = 0
    contact: bool = False  # the last step was refused
    _last_view: dict = field(default_factory=dict, init=False, repr=False)

    @property
    def simulator(self) -> Simulator:
        """It draws all frames. Contact, starts and the tasks' rules never depend on it."""
        return self.other_simulator or self.scene.renderer

    @property
    def steps(self) -> int:
        return len(self.path) - 1

    def pose(self, step: int = -1) -> np.ndarray:
        return self.path[step].pose(self.storey.height)

    def view(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Colour and depth of the bare scene, to paint on. A drone that stayed put is not drawn
        again."""
        key = camera, self.path[-1]
        if key not in self._last_view:
            self._last_view = {key: self.simulator.render(camera, self.pose())}
        colour, depth = self._last_view[key]
        return colour.copy(), depth.copy()

    def act(self, action: int) -> None:
        """A move that would touch the mesh anywhere along its way is not made at all."""
        here = self.path[-1]
        there = here.after(action)
        self.contact = there[:2] != here[:2] and not self.storey.allows(here, there)
        self.collisions += self.contact
        self.path.append(here if self.contact else there)

    def pauses(self) -> int:
        """The drone stays put only when it pauses or is refused."""
        return sum(map(operator.eq, self.path, self.path[1:])) - self.collisions

    def cell(self) -> tuple[int, ...]:
        """The scene, the storey, and the square that the drone is over."""
        scene = zlib.crc32(self.scene.name.encode(errors="surrogateescape"))
        return scene, round(self.storey.height), *_square(self.path[-1])

    def cells_visited(self) -> int:
        """Squares flown over: cheap enough to log for every training episode."""
        return len(set(map(_square, self.path)))


def _square(place: Place) -> tuple[int, int]:
    """Half a metre a side."""
    return int(place.x // 0.5), int(place.z // 0.5)
