"""Whether the drone can see a point. Rays decide it, so that no score depends on frame size."""

import numpy as np

from curiosity_bench.envs.drone.protocols import PAPER_CAMERA
from curiosity_bench.envs.drone.rays import RayCaster

_TOLERANCE = 0.08


def in_sight(rays: RayCaster, pose: np.ndarray, points: np.ndarray, radius: float) -> np.ndarray:
    """[P] bool, for balls at `points` [P, 3]: the centre is within the paper's field of view, and
    no surface lies over 8 cm in front of the ball."""
    offsets = points - pose[:3, 3]
    right, down, depth = (offsets @ pose[:3, :3]).T
    camera = PAPER_CAMERA
    framed = (abs(right) * camera.fx < depth * camera.cx) & (
        abs(down) * camera.fy < depth * camera.cy
    )
    if framed.any():
        directions = (offsets[framed] / depth[framed, None]).astype(np.float32)
        eyes = np.tile(pose[:3, 3].astype(np.float32), (len(directions), 1))
        faces, surface = rays.front_hits(eyes, directions)
        framed[framed] = (faces < 0) | (depth[framed] - radius <= surface + _TOLERANCE)
    return framed
