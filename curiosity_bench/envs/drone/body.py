"""The drone of "Remember to be Curious": its size, its camera and its four actions."""

import math
from typing import NamedTuple

import numpy as np

ACTIONS = ("forward", "left", "right", "pause")
FLIGHT_HEIGHT = 1.25
RADIUS = 0.16  # the reach of the collision rays in the authors' code
STEP_LENGTH = 0.25
TURN = math.radians(15)
HFOV = 90.0


class Place(NamedTuple):
    """Yaw 0 looks along -z, and turning left adds to it."""

    x: float
    z: float
    yaw: float

    def after(self, action: int) -> "Place":
        """Where `action` leads if nothing is in the way."""
        x, z, yaw = self
        match ACTIONS[action]:
            case "forward":
                return Place(x - STEP_LENGTH * math.sin(yaw), z - STEP_LENGTH * math.cos(yaw), yaw)
            case "left":
                return Place(x, z, yaw + TURN)
            case "right":
                return Place(x, z, yaw - TURN)
        return self

    def pose(self, height: float) -> np.ndarray:
        """Camera-to-world [4, 4], with the axes of `Camera`."""
        sin, cos = math.sin(self.yaw), math.cos(self.yaw)
        return np.array(
            [[cos, 0, -sin, self.x], [0, -1, 0, height], [-sin, 0, -cos, self.z], [0, 0, 0, 1.0]]
        )


def intended_motions() -> np.ndarray:
    """[actions, 4, 4]: the camera's pose after each action, seen from its pose before."""
    here = Place(0.0, 0.0, 0.0)
    after = [here.after(action).pose(0.0) for action in range(len(ACTIONS))]
    return np.linalg.inv(here.pose(0.0)) @ after
