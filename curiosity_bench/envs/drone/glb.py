"""Reading `.glb` scenes."""

import json
import struct
from pathlib import Path
from typing import Any, Literal

import numpy as np
import trimesh
from PIL import Image

from curiosity_bench.envs.drone.mesh import Mesh, normals_and_areas
from curiosity_bench.envs.drone.textures import pack_textures
from curiosity_bench.errors import UsageError

Up = Literal["auto", "y", "z"]

MAX_FILE_BYTES = 2**30
MAX_EXTENT = 300.0  # metres
_Z_UP_TO_WORLD = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
_STOREY_HEIGHTS = (2.0, 6.0)
_UNREADABLE = {
    "GOOGLE_texture_basis": "Basis textures (for HM3D, use the hm3d-<split>-glb archives)",
    "KHR_texture_basisu": "KTX2 textures",
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
}


def check_glb(path: Path) -> None:
    """From the header alone, refuse a file that would fail to load or lose its textures."""
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is {size / 2**30:.1f} GiB; the limit for a scene is 1 GiB.")
    with path.open("rb") as file:
        header = file.read(20)
        if header.startswith(b"version https://git"):
            raise UsageError(f"{path} is a Git LFS pointer, not a scene. Run `git lfs pull`.")
        if len(header) < 20 or not header.startswith(b"glTF"):
            raise UsageError(f"{path} is not a binary glTF (.glb) file.")
        declared, json_size = struct.unpack("<II", header[8:16])
        if size < declared:
            raise UsageError(f"{path} is cut short: {size} of {declared} bytes. Copy it again.")
        description = file.read(json_size)
    for extension, feature in _UNREADABLE.items():
        if f'"{extension}"'.encode() in description:
            raise UsageError(f"{path} uses {feature}, which this renderer cannot decode.")
    try:
        images = json.loads(description).get("images", [])
    except ValueError as error:
        raise UsageError(f"{path} is damaged: {error}") from error
    for uri in (image.get("uri", "data:") for image in images):
        if not uri.startswith("data:") and not (path.parent / uri).is_file():
            raise UsageError(f"{path} needs the texture {uri}, which is not beside it.")


def load_glb(path: Path, up: Up, scale: float, texture_size: int) -> Mesh:
    """The file's triangles in the world frame, with textures no larger than `texture_size`."""
    images: dict[int, Image.Image] = {}
    try:
        scene = trimesh.load_scene(path, file_type="glb", process=False)
        placed = (scene.graph[node] for node in scene.graph.nodes_geometry)
        parts = [
            _read_part(scene.geometry[name], transform, images)
            for transform, name in placed
            if isinstance(scene.geometry[name], trimesh.Trimesh)
        ]
        textures = pack_textures([_shrunk(image, texture_size) for image in images.values()])
    except (OSError, ValueError, KeyError, IndexError, AssertionError) as error:
        raise UsageError(f"{path} could not be read as a scene: {error!r}") from error
    if not sum(len(part[0]) for part in parts):
        raise UsageError(f"{path} holds no triangles.")
    triangles, uvs, colours, texture_ids = map(np.concatenate, zip(*parts, strict=True))
    if not (np.isfinite(triangles).all() and np.isfinite(uvs).all()):
        raise UsageError(f"{path} has coordinates that are not finite.")
    triangles = triangles * scale
    extent = np.ptp(triangles.reshape(-1, 3), axis=0)
    if not 1 <= extent.max() <= MAX_EXTENT:
        raise UsageError(
            f"{path} would be {extent.max():.4g} m across; the range is 1 to {MAX_EXTENT:.0f} m. "
            "Set env.scale to the metres in one of its units (0.001 for millimetres)."
        )
    if (_guess_up(path, extent) if up == "auto" else up) == "z":
        triangles = triangles @ _Z_UP_TO_WORLD.T
    return Mesh(triangles.astype(np.float32), uvs, colours, texture_ids, textures)


def _guess_up(path: Path, extent: np.ndarray) -> Up:
    """glTF says y and Habitat's datasets say z, so only a scene's proportions can tell."""
    height, depth = sorted(extent[1:])
    if _STOREY_HEIGHTS[0] <= height <= _STOREY_HEIGHTS[1] and depth >= 1.15 * height:
        return "y" if extent[1] == height else "z"
    raise UsageError(
        f"cannot tell which way is up in {path}, which measures "
        f"{' × '.join(f'{side:.1f}' for side in extent)} m. Set env.up=y or env.up=z."
    )


def _shrunk(image: Image.Image, size: int) -> Image.Image:
    small = image.convert("RGB")
    small.thumbnail((size, size), Image.Resampling.BOX)
    return small


def _read_part(
    part: Any, transform: np.ndarray, images: dict[int, Image.Image]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One placed primitive as the first four fields of `Mesh`. Adds its texture to `images`."""
    # A mirroring transform turns faces inside out unless their order is reversed too.
    faces = part.faces[:, ::-1] if np.linalg.det(transform[:3, :3]) < 0 else part.faces
    triangles = trimesh.transform_points(part.vertices, transform)[faces]
    uvs = np.zeros((len(faces), 3, 2), np.float32)
    colours = np.ones((len(faces), 3, 3))
    texture = -1
    visual = part.visual
    if visual.kind == "texture":
        material = visual.material
        if getattr(material, "baseColorFactor", None) is not None:
            colours *= material.baseColorFactor[:3] / 255
        if "color" in visual.vertex_attributes:
            colours *= trimesh.visual.to_rgba(visual.vertex_attributes["color"])[faces, :3] / 255
        image = getattr(material, "baseColorTexture", None)
        if image is not None and visual.uv is not None:
            images.setdefault(id(image), image)
            texture = list(images).index(id(image))
            uvs[:] = visual.uv[faces] * (1, -1) + (0, 1)  # trimesh puts v = 0 at the bottom
    elif visual.kind == "vertex":
        colours *= visual.vertex_colors[faces, :3] / 255
    else:  # unlit, a mesh with no colour would be one flat shade
        colours *= 0.55 + 0.35 * normals_and_areas(triangles)[0][:, None]
    texture_ids = np.full(len(faces), texture, np.int32)
    return triangles, uvs, np.round(255 * colours).astype(np.uint8), texture_ids
