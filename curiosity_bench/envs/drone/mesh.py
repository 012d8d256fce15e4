"""Triangle meshes in Habitat's world frame: metres, right-handed, y up."""

from dataclasses import dataclass

import numpy as np

from curiosity_bench.envs.drone.textures import Textures


@dataclass(frozen=True)
class Mesh:
    """Unlit triangles: a pixel is its texture times its corner colours."""

    triangles: np.ndarray  # [F, 3 corners, 3] float32, anticlockwise from the front
    uvs: np.ndarray  # [F, 3 corners, 2] float32; (0, 0) is a texture's top left
    colours: np.ndarray  # [F, 3 corners, 3] uint8
    texture_ids: np.ndarray  # [F] int32; -1 for none
    textures: Textures


def normals_and_areas(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[F, 3, 3] to unit normals [F, 3] (zero if degenerate) and areas [F]."""
    first, second, third = triangles.astype(np.float64).transpose(1, 0, 2)
    normals = np.cross(second - first, third - first)
    lengths = np.linalg.norm(normals, axis=1)
    return normals / np.maximum(lengths, 1e-30)[:, None], lengths / 2


def spanning(triangles: np.ndarray, low: float, high: float) -> np.ndarray:
    """The triangles with any part between two heights."""
    heights = triangles[:, :, 1]
    return triangles[(heights.max(1) >= low) & (heights.min(1) <= high)]
