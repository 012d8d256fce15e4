"""`env=houses` flies the drone in generated houses."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from curiosity_bench.envs.drone.env import DroneEnv
from curiosity_bench.envs.drone.settings import DroneSettings
from curiosity_bench.errors import UsageError
from curiosity_bench.runtime.ranges import Count, Fraction
from curiosity_bench.sim.procgen.house import GENERATOR_VERSION, generate_house
from curiosity_bench.sim.procgen.looks import repainted_mesh, restyled, with_look
from curiosity_bench.sim.scene import Scene, SceneSet, Split

_HELD_OUT_HOUSES = 100
_CACHED_HOUSES = 384


@dataclass(frozen=True, kw_only=True)
class HouseSettings(DroneSettings):
    """These settings give the number of training houses, and the set that is held out.

    `repaint` is the share of training episodes in which the house has an unnatural look, and
    `restyle` the share of the others in which it has other textures and colours.
    """

    train_houses: Count
    held_out: Literal["test", "tuning"]
    restyle: Fraction = 0.0
    repaint: Fraction = 0.0


@functools.lru_cache(_CACHED_HOUSES)
def _house_scene(house_set: str, number: int) -> Scene:
    return Scene(f"{house_set} house {number}", generate_house(house_set, number)[1])


class Houses(SceneSet):
    """This scene set generates each house when it is first needed."""

    loads_on_threads = False

    def __init__(self, settings: HouseSettings) -> None:
        self._sets = {"train": "train", "held_out": settings.held_out}
        self._sizes = {"train": settings.train_houses, "held_out": _HELD_OUT_HOUSES}

    def size(self, split: Split) -> int:
        """Return `env.train_houses` for the training split, and 100 for the held-out one."""
        return self._sizes[split]

    def identities(self, split: Split) -> tuple[str, ...]:
        """Return one name for the whole split: the generator's version, the set and the range."""
        return (f"houses-v{GENERATOR_VERSION}/{self._sets[split]}/0-{self.size(split) - 1}",)

    def load(self, split: Split, number: int) -> Scene:
        """Generate the house, or return it from a cache in memory."""
        return _house_scene(self._sets[split], number)


class HousesEnv(DroneEnv):
    """This environment flies drones in generated houses."""

    def __init__(self, num_envs: int, settings: HouseSettings) -> None:
        super().__init__(num_envs, Houses(settings), settings)
        self._restyled_share, self._repainted_share = settings.restyle, settings.repaint

    def check(self, held_out_episodes: int, will_train: bool) -> None:
        """Refuse new looks in Habitat-Sim, which would have to load a house for every episode."""
        for key, share in (("restyle", self._restyled_share), ("repaint", self._repainted_share)):
            if will_train and share and self._settings.simulator == "habitat":
                raise UsageError(f"env.simulator=habitat cannot {key} houses. Set env.{key}=0.")
        super().check(held_out_episodes, will_train)

    def _in_training(self, scene: Scene, rng: np.random.Generator) -> Scene:
        # Nothing is drawn at a share of 0, so that a seed gives the same run as without it.
        if self._repainted_share and rng.random() < self._repainted_share:
            return with_look(scene, repainted_mesh(scene.mesh, rng))
        return restyled(scene, rng) if rng.random() < self._restyled_share else scene
