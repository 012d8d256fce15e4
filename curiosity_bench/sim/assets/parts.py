"""Every mesh format is read into these types, in the file's coordinate frame."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

Wrap = Literal["repeat", "clamp", "mirror"]


class Contents(NamedTuple):
    """This is what can be told of a file without loading its geometry."""

    companions: tuple[Path, ...]  # the other files that it needs
    triangles: int
    is_splats: bool = False
    suits_habitat: bool = False  # Habitat-Sim draws the file itself as we do


@dataclass
class Context:
    """This tells a reader how to read, and collects what it could not draw."""

    texture_size: int
    is_plain: bool  # sidedness, alpha and emission are ignored, as in Habitat-Sim
    undrawn: set[str] = field(default_factory=set)  # phrases, such as "points"
    texture_bytes: int = 0  # of all that it has decoded and kept


@dataclass(frozen=True)
class Map:
    """A map is an image, and where on it the corners of a part's triangles lie."""

    image: Image.Image
    uvs: np.ndarray  # [F, 3, 2]; (0, 0) is the image's top left
    wraps: tuple[Wrap, Wrap] = ("repeat", "repeat")  # in u and in v

    def lies_like(self, other: "Map") -> bool:
        """Return whether the two images cover the triangles in the same way."""
        return self.wraps == other.wraps and np.array_equal(self.uvs, other.uvs)


@dataclass(frozen=True)
class Part:
    """A part is a set of triangles that share a material.

    It shows `colours` × `colour_map` + `emission` × `emission_map`, with an opacity of `alphas` ×
    `alpha_map`. Values are from 0 to 1, and a missing map counts as 1.
    """

    triangles: np.ndarray  # [F, 3, 3] float64
    colours: np.ndarray | None = None  # [3], or [F, 3, 3]; None if the file gives no colour
    colour_map: Map | None = None
    emission: np.ndarray | None = None  # [3]
    emission_map: Map | None = None
    alphas: np.ndarray | None = None  # [1], or [F, 3, 1]; None if it is opaque
    alpha_map: Map | None = None  # a grey image
    cutoff: float | None = None  # if given, it is opaque from this opacity up, and clear below
    is_two_sided: bool = False

    def with_corners(self, change: Callable[[np.ndarray], np.ndarray]) -> "Part":
        """Return the part with `change` applied to each of its arrays that is [F, 3, ...]."""
        changed: dict = {}
        for name, value in vars(self).items():
            if isinstance(value, Map):
                changed[name] = replace(value, uvs=change(value.uvs))
            elif isinstance(value, np.ndarray) and value.ndim == 3:
                changed[name] = change(value)
        return replace(self, **changed)

    def placed(self, matrices: np.ndarray) -> Iterator["Part"]:
        """Yield parts that hold one copy of this one for each of `matrices` [N, 4, 4]."""
        # A mirroring transform turns faces inside out unless their corners are reversed too.
        mirrors = np.linalg.det(matrices[:, :3, :3]) < 0
        if not mirrors.all():
            yield self._copies(matrices[~mirrors])
        if mirrors.any():
            yield self.with_corners(lambda values: values[:, ::-1])._copies(matrices[mirrors])

    def _copies(self, matrices: np.ndarray) -> "Part":
        points = self.triangles.reshape(-1, 3) @ matrices[:, :3, :3].mT + matrices[:, None, :3, 3]
        copies = self
        if len(matrices) > 1:
            copies = self.with_corners(lambda values: np.tile(values, (len(matrices), 1, 1)))
        return replace(copies, triangles=points.reshape(-1, 3, 3))


def unit_colours(colours: np.ndarray) -> np.ndarray:
    """Convert `colours` [..., 3] of bytes, 16-bit integers or floats to values from 0 to 1."""
    highest = colours.max(initial=0)
    if colours.dtype.kind == "u" and colours.dtype.itemsize == 2:
        return colours / 65535
    return colours / 255 if colours.dtype.kind != "f" or highest > 2 else colours.astype(float)


def from_top(uvs: np.ndarray) -> np.ndarray:
    """Flip `uvs` [..., 2] so that v = 0 is an image's top. OBJ and PLY put it at the bottom."""
    return uvs * (1, -1) + (0, 1)


def rows_at(table: np.ndarray, indices: np.ndarray, kind: str = "vertex") -> np.ndarray:
    """Return `table[indices]`, where a negative index is as wrong as one that is too high. The
    error calls a row by its `kind`."""
    if indices.size and not 0 <= indices.min() <= indices.max() < len(table):
        raise ValueError(f"a face names a {kind} beyond the {len(table):,} that there are")
    return table[indices]
