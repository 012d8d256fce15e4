"""The drone as a vector environment."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field

from curiosity_bench.camera import Camera
from curiosity_bench.contracts import OBSERVATION, Metric, Provenance, Specs
from curiosity_bench.envs.drone.body import ACTIONS, HFOV, Place
from curiosity_bench.envs.drone.flight import Flight
from curiosity_bench.envs.drone.protocols import PROTOCOL_VERSION, PROTOCOLS
from curiosity_bench.envs.drone.rays import embree_device
from curiosity_bench.envs.drone.scene import SceneSet, Split
from curiosity_bench.envs.drone.scoring import score_flight
from curiosity_bench.envs.drone.screens import PATCHES, paint_screens
from curiosity_bench.envs.seeded import NOISE, Frame, SeededEnv, Step, stack_frames
from curiosity_bench.parallel import thread_map
from curiosity_bench.ranges import Count, Positive

_VIDEO_WIDTH = 256
# Tags that keep the random streams apart.
_SCENE, _START, _HELD_OUT_START, _SURFACE = range(4)


@dataclass(frozen=True, kw_only=True)
class DroneSettings:
    frame_size: Annotated[int, Field(ge=8, le=1024)]
    rgbd_scale: Annotated[int, Field(ge=1, le=8)]
    aspect: Positive
    episode_steps: Count
    episodes_per_scene: Count
    stagger: bool
    protocol: Literal["cpu", "paper"]
    noise: Literal["none", "tv", "remote"]
    task: Literal["explore"]
    simulator: Literal["embree"]


class _Step(NamedTuple):
    """What one drone reports after an action."""

    frame: Frame
    ending: tuple[Frame, dict[str, float]] | None = None  # the last frame, and the metrics


class DroneEnv(SeededEnv):
    """A saved state is little more than the paths flown. Exploring has no task reward and only
    ends on time."""

    def __init__(self, num_envs: int, scenes: SceneSet, settings: DroneSettings) -> None:
        embree_device()
        size, rgbd_size = settings.frame_size, settings.frame_size * settings.rgbd_scale
        channels: dict[str, spaces.Box] = {
            OBSERVATION: spaces.Box(0, 255, (size, size, 3), np.uint8),
            "colour": spaces.Box(0, 255, (rgbd_size, rgbd_size, 3), np.uint8),
            "depth": spaces.Box(0, np.inf, (rgbd_size, rgbd_size), np.float32),
            "pose": spaces.Box(-np.inf, np.inf, (4, 4), np.float32),
            "intrinsics": spaces.Box(0, np.inf, (4,), np.float32),
            "contact": spaces.Box(0, 1, (), np.uint8),
            "cell": spaces.Box(-np.inf, np.inf, (4,), np.int64),
        }
        privileged = frozenset(channels) - {OBSERVATION}
        super().__init__(num_envs, Specs(channels=channels, actions=ACTIONS, privileged=privileged))
        self._scenes, self._settings = scenes, settings
        self._camera = Camera.from_fov(rgbd_size, rgbd_size, HFOV, settings.aspect)
        self._intrinsics = self._camera.intrinsics()
        self._protocol = PROTOCOLS[settings.protocol]
        completeness = [f"completeness_{steps}" for steps in self._protocol.horizons]
        names = [*completeness, "mean_distance", "collisions"]
        self.metrics = tuple(Metric(name, "held_out") for name in names)
        self._flights: list[Flight] = []

    def provenance(self) -> Provenance:
        return Provenance(
            protocol=self._settings.protocol,
            protocol_version=PROTOCOL_VERSION,
            train_scenes=self._scenes.identities("train"),
            held_out_scenes=self._scenes.identities("held_out"),
            facts={"simulator": self._settings.simulator, "task": self._settings.task},
        )

    def _start_all(self) -> Frame:
        self._flights = thread_map(self._take_off, range(self.num_envs))
        return stack_frames(thread_map(self._observe, range(self.num_envs)))

    def _step_all(self, actions: np.ndarray) -> Step:
        steps = thread_map(lambda index: self._step(index, actions[index]), range(self.num_envs))
        info: dict[str, Any] = {}
        for index, step in enumerate(steps):
            if step.ending:
                self._finish(info, index, *step.ending)
        truncated = np.array([step.ending is not None for step in steps])
        frames = stack_frames([step.frame for step in steps])
        return frames, np.zeros(self.num_envs), np.zeros(self.num_envs, bool), truncated, info

    def render(self) -> tuple[Any, ...]:
        """Each drone's view, larger than the agent gets it."""
        aspect = self._settings.aspect
        camera = Camera.from_fov(_VIDEO_WIDTH, max(round(_VIDEO_WIDTH / aspect), 1), HFOV, aspect)
        return tuple(self._draw(index, camera)[1] for index in range(self.num_envs))

    def state_dict(self) -> dict[str, Any]:
        return self._counters() | {
            "flights": [
                (torch.tensor(flight.path, dtype=torch.float64), flight.collisions, flight.contact)
                for flight in self._flights
            ],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._load_counters(state)
        fresh = thread_map(self._take_off, range(self.num_envs))
        self._flights = [
            replace(
                flight,
                path=[Place(*place) for place in path.tolist()],
                collisions=collisions,
                contact=contact,
            )
            for flight, (path, collisions, contact) in zip(fresh, state["flights"], strict=True)
        ]

    def _take_off(self, index: int) -> Flight:
        split: Split = "train" if self._held_out is None else "held_out"
        if self._held_out is None:
            episode = self._episodes[index]
            visit = episode // self._settings.episodes_per_scene
            chooser = np.random.default_rng([_SCENE, index, visit, self._seed])
            number = int(chooser.integers(self._scenes.size(split)))
            rng = np.random.default_rng([_START, index, episode, self._seed])
        else:
            number = self._held_out[index] % self._scenes.size(split)
            rng = np.random.default_rng([_HELD_OUT_START, self._held_out[index]])
        scene = self._scenes.load(split, number)
        storey, start = scene.draw_start(rng)
        return Flight(scene, storey, [start])

    def _time_limit(self, index: int) -> int:
        if self._held_out is not None:
            return self._protocol.horizons[-1]
        steps = self._settings.episode_steps
        if self._settings.stagger and self._episodes[index] == 0:
            # Short first episodes spread the drones over all phases of an episode.
            return steps - steps * index // self.num_envs
        return steps

    def _step(self, index: int, action: int) -> _Step:
        flight = self._flights[index]
        flight.act(action)
        frame = self._observe(index)
        if flight.steps < self._time_limit(index):
            return _Step(frame)
        metrics: dict[str, float]
        if self._held_out is None:
            metrics = {"cells_visited": flight.cells_visited(), "collisions": flight.collisions}
        else:
            rng = np.random.default_rng([_SURFACE, self._held_out[index]])
            metrics, self._maps[index] = score_flight(flight, self._protocol, rng)
        self._episodes[index] += 1
        self._flights[index] = self._take_off(index)
        return _Step(self._observe(index), (frame, metrics))

    def _draw(self, index: int, camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pose, colour and depth."""
        flight, noise = self._flights[index], self._settings.noise
        pose = flight.pose()
        colour, depth = flight.scene.renderer.render(camera, pose)
        if noise != "none":
            screens = flight.scene.screens(flight.storey)
            changes = flight.steps if noise == "tv" else flight.pauses()
            rng = np.random.default_rng([*self._episode_key(NOISE, index), changes])
            pictures = rng.integers(256, size=(len(screens), *PATCHES, 3), dtype=np.uint8)
            paint_screens(colour, depth, camera, pose, screens, pictures)
        return pose, colour, depth

    def _observe(self, index: int) -> Frame:
        flight = self._flights[index]
        pose, colour, depth = self._draw(index, self._camera)
        view, size, scale = colour, self._settings.frame_size, self._settings.rgbd_scale
        if scale > 1:
            view = colour.reshape(size, scale, size, scale, 3).mean((1, 3)).round().astype(np.uint8)
        return {
            OBSERVATION: view,
            "colour": colour,
            "depth": depth,
            "pose": pose.astype(np.float32),
            "intrinsics": self._intrinsics,
            "contact": np.array(flight.contact, np.uint8),
            "cell": np.array(flight.cell(), np.int64),
        }
