"""This module reads Wavefront `.obj` files."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from curiosity_bench.errors import UsageError
from curiosity_bench.sim.assets import images, mtl
from curiosity_bench.sim.assets.parts import (
    Contents,
    Context,
    Map,
    Part,
    from_top,
    rows_at,
    unit_colours,
)
from curiosity_bench.sim.assets.polygons import triangulate

_UNDRAWN = {"p": "points", "l": "lines", "curv": "curves", "surf": "free-form surfaces"}
_SILENT = {
    *("", "vn", "vp", "g", "o", "s", "mg", "mtllib", "usemap", "maplib", "lod", "bevel"),
    *("cstype", "deg", "parm", "end", "curv2", "trim", "hole", "c_interp", "d_interp"),
}


@dataclass
class _Faces:
    """These polygons share a material. Indices count from 0, and -1 is no texture coordinate."""

    sizes: list[int] = field(default_factory=list)
    vertices: list[int] = field(default_factory=list)
    uvs: list[int] = field(default_factory=list)

    def add(self, corners: list[str], vertex_count: int, uv_count: int) -> None:
        """Add a polygon. A negative index counts back from the values that have been read."""
        self.sizes.append(len(corners))
        for corner in corners:
            first, _, rest = corner.partition("/")
            vertex, uv = int(first), int(rest.partition("/")[0] or 0)
            self.vertices.append(vertex + vertex_count if vertex < 0 else vertex - 1)
            self.uvs.append(uv + uv_count if uv < 0 else uv - 1)


def _arguments(keyword: str, text: str) -> list[str]:
    return [found.strip() for found in re.findall(rf"\n[ \t]*{keyword}[ \t]+(.+)", "\n" + text)]


def _materials(path: Path, text: str, is_plain: bool) -> tuple[list[Path], dict[str, mtl.Material]]:
    """Return the material files, and the materials that faces use."""
    used = {" ".join(name.split()) for name in _arguments("usemtl", text)}
    libraries = []
    for line in _arguments("mtllib", text) if used else []:
        # A line may list several files, but exporters also write one name with spaces in it.
        is_one = images.find_companion(path, line)
        names = [line] if is_one else re.split(r'(?i)(?<=\.mtl)"?\s+', line)
        libraries += [images.companion(path, name.strip('"')) for name in names]
    materials: dict[str, mtl.Material] = {}
    for library in libraries:
        materials = mtl.read_library(library, used, is_plain) | materials
    return libraries, materials


def _is_cut_short(text: str) -> bool:
    """Guess whether the file is truncated, since the format declares no size.

    A cut leaves half a line, and vertices that no face uses.
    """
    if text.endswith("\n"):
        return False
    keyword, *corners = text.rpartition("\n")[2].partition("#")[0].split() or [""]
    if keyword == "f" and (len(corners) < 3 or len({c.count("/") for c in corners}) > 1):
        return True
    used = {corner.split("/")[0] for face in _arguments("f", text) for corner in face.split()}
    is_relative = any(number.startswith("-") for number in used)
    return keyword in ("f", "v", "vt", "vn") and not is_relative and len(used) < text.count("\nv ")


def inspect(path: Path, is_plain: bool) -> Contents:
    """Return the file's material and texture files and its triangle count, unless it is cut."""
    text = mtl.text_of(path)
    if _is_cut_short(text):
        raise UsageError(f"{path} looks cut short. Copy it again, or end its last line.")
    libraries, materials = _materials(path, text, is_plain)
    textures = [file.path for material in materials.values() for file in material.maps.values()]
    sizes = (len(face.partition("#")[0].split()) for face in _arguments("f", text))
    return Contents((*libraries, *textures), sum(max(size - 2, 0) for size in sizes))


def _parse(text: str, undrawn: set[str]) -> tuple[np.ndarray, np.ndarray, dict[str, _Faces]]:
    """Return vertices [V, 6] with NaN for no colour, coordinates [T, 2], and faces by material."""
    vertices: list[list[float]] = []
    uvs: list[list[float]] = []
    groups: dict[str, _Faces] = defaultdict(_Faces)
    material, no_colour = "", [np.nan] * 3
    for line in text.split("\n"):
        keyword, *words = line.partition("#")[0].split() or [""]
        if keyword == "v":
            x, y, z, *rest = map(float, words)
            vertices.append([x, y, z, *(rest[:3] if len(rest) >= 3 else no_colour)])
        elif keyword == "vt":
            uvs.append([float(words[0]), float(words[1]) if len(words) > 1 else 0])
        elif keyword == "f":
            groups[material].add(words, len(vertices), len(uvs))
        elif keyword == "usemtl":
            material = " ".join(line.split()[1:])  # a name may hold a #
        elif keyword not in _SILENT:
            undrawn.add(_UNDRAWN.get(keyword, "statements that are not OBJ's"))
    return np.reshape(vertices, (-1, 6)), np.reshape(uvs, (-1, 2)), groups


def read(path: Path, context: Context) -> Iterator[Part]:
    """Yield one part for each of the file's materials."""
    text = mtl.text_of(path)
    _, materials = _materials(path, text, context.is_plain)
    vertices, uvs, groups = _parse(text, context.undrawn)
    is_painted = ~np.isnan(vertices[:, 3])
    vertices[is_painted, 3:] = unit_colours(vertices[is_painted, 3:])

    @functools.cache
    def decode(file: Path) -> images.Texture:
        return images.decode(file.read_bytes(), context, path, file.name)

    for name, faces in reversed(groups.items()):  # where faces coincide, the last drawn shows
        if name and name not in materials:
            context.undrawn.add(f"the material {name}, which no .mtl file defines")
        if min(faces.sizes) < 3:
            context.undrawn.add("faces of under three corners")
        material = materials.get(name, mtl.Material())
        corners = rows_at(vertices, np.array(faces.vertices, int))
        rows, _ = triangulate(corners[:, :3], np.array(faces.sizes))
        places = np.array(faces.uvs, int)[rows]
        is_mapped = (places >= 0).all(1) & bool(material.maps)
        if material.maps and not is_mapped.all():
            file = next(iter(material.maps.values())).path.name
            if not len(uvs):
                raise UsageError(f"{path} has no texture coordinates for {file}.")
            context.undrawn.add(f"{file} on faces that have no texture coordinates")
        yield _untextured(corners[rows[~is_mapped]], material)
        if is_mapped.any():
            part = _untextured(corners[rows[is_mapped]], material)
            coordinates = rows_at(uvs, places[is_mapped], "texture coordinate")
            yield _textured(part, material, coordinates, decode)


def _untextured(corners: np.ndarray, material: mtl.Material) -> Part:
    colours, painted = material.colour, corners[..., 3:]
    if not np.isnan(painted).all():
        colours = np.where(np.isnan(painted), 1 if colours is None else colours, painted)
    is_opaque = material.opacity is None or material.opacity >= 1
    alphas = None if is_opaque else np.array([material.opacity])
    emission = None if "map_ke" in material.maps else material.emission
    return Part(corners[..., :3], colours, emission=emission, alphas=alphas)


def _textured(
    part: Part, material: mtl.Material, uvs: np.ndarray, decode: Callable[[Path], images.Texture]
) -> Part:
    maps = {keyword: _map(keyword, material, uvs, decode) for keyword in material.maps}
    # Exporters write any Kd or Ke beside a texture, black included, and mean the texture alone.
    if "map_kd" in maps:
        part = replace(part, colours=None, colour_map=maps["map_kd"])
    if "map_ke" in maps:
        is_tinted = material.emission is not None and material.emission.any()
        emission = material.emission if is_tinted else np.ones(3)
        part = replace(part, emission=emission, emission_map=maps["map_ke"])
    if "map_d" in maps:
        alphas = np.ones(1) if part.alphas is None else part.alphas
        part = replace(part, alphas=alphas, alpha_map=maps["map_d"])
    return part


def _map(
    keyword: str, material: mtl.Material, uvs: np.ndarray, decode: Callable[[Path], images.Texture]
) -> Map:
    file = material.maps[keyword]
    is_shared = "map_kd" in material.maps and material.maps["map_kd"].path == file.path
    image, alpha = decode(file.path)
    if keyword == "map_d":
        # Exporters name the colour texture here and mean its alpha, even if it has none.
        image = alpha or (Image.new("L", (1, 1), 255) if is_shared else image.convert("L"))
    if "-mm" in file.options:
        base, gain = file.numbers("-mm", (0, 1))
        levels = np.round(255 * base + gain * np.arange(256)).clip(0, 255).astype(int).tolist()
        image = image.point(levels * len(image.getbands()))
    wraps: Any = ("clamp" if file.options.get("-clamp") == ["on"] else "repeat",) * 2
    moved = uvs * file.numbers("-s", (1, 1)) + file.numbers("-o", (0, 0))
    return Map(image, from_top(moved), wraps)
