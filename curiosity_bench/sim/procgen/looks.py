"""New looks for a house, so that a policy learns its shape and not its wallpaper."""

import copy

import numpy as np

from curiosity_bench.sim.mesh import Mesh, normals_and_areas
from curiosity_bench.sim.procgen.patterns import VARIANTS, texture_id
from curiosity_bench.sim.scene import Scene

_PLAIN_SHARE = 0.4
_BRIGHTNESS, _COLOUR_GAIN = (0.55, 1.25), (0.8, 1.2)
_UNLIT_SHARE, _BY_FACING_SHARE, _BLACK_CEILING_SHARE = 0.4, 0.4, 0.5


def restyled_mesh(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Return a house's `mesh` with each texture replaced by another, in other colours.

    Some looks are plaster throughout, with almost no texture.
    """
    count = len(mesh.textures.first_level) - 1
    if rng.random() < _PLAIN_SHARE:
        textures = texture_id("plaster", 0) + rng.integers(VARIANTS, size=count)
    else:
        textures = rng.integers(count, size=count)
    gains = rng.uniform(*_BRIGHTNESS, (count, 1, 1)) * rng.uniform(*_COLOUR_GAIN, (count, 1, 3))
    tints = mesh.colours.take(rng.permutation(3), 2) * np.float32(gains).take(mesh.texture_ids, 0)
    return mesh._replace(
        colours=np.minimum(tints, 255).astype(np.uint8),
        texture_ids=textures.astype(np.int32).take(mesh.texture_ids),
    )


def repainted_mesh(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Return a house's `mesh` in a look that no home has, but that a model or a scan of one may.

    Some looks are unlit, in flat colours. In some, colour depends on the way that a surface faces.
    Some have a black ceiling, which is how a missing one looks.
    """
    if rng.random() < _UNLIT_SHARE:
        flat = rng.uniform(0, 255, (len(mesh.textures.first_level), 1, 3))
        colours = flat.take(mesh.texture_ids, 0).repeat(3, 1)  # [F, 3 corners, 3]
        mesh = mesh._replace(texture_ids=np.full_like(mesh.texture_ids, -1))
    else:
        mesh = restyled_mesh(mesh, rng)
        colours = mesh.colours.astype(float)
    if rng.random() < _BY_FACING_SHARE:
        normals, _ = normals_and_areas(mesh.triangles)
        facings = np.concatenate([normals, -normals], 1).argmax(1)  # the nearest of six
        colours = (colours + rng.uniform(0, 255, (6, 1, 3)).take(facings, 0)) / 2
    if rng.random() < _BLACK_CEILING_SHARE:
        heights = mesh.triangles[..., 1]
        colours[heights.min(1) == heights.max()] = 0
    return mesh._replace(colours=colours.astype(np.uint8))


def with_look(house: Scene, mesh: Mesh) -> Scene:
    """Return `house` drawn as `mesh`, which has its shape. It shares all that depends on that."""
    _ = house.renderer.bvh  # built before the copy, so that every look has the same one
    scene = copy.copy(house)
    scene.renderer = copy.copy(house.renderer)
    scene.mesh = scene.renderer.mesh = mesh
    return scene


def restyled(house: Scene, rng: np.random.Generator) -> Scene:
    """Return `house` with other textures and colours."""
    return with_look(house, restyled_mesh(house.mesh, rng))
