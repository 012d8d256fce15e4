import json
import struct
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from curiosity_bench.camera import Camera
from curiosity_bench.contracts import UsageError
from curiosity_bench.envs.drone import rays
from curiosity_bench.envs.drone.body import Place
from curiosity_bench.envs.drone.glb import load_glb
from curiosity_bench.envs.drone.renderer import Renderer
from tests.helpers import experiment, room

Y_TO_Z_UP = trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))


def save(mesh, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(mesh.export(file_type="glb"))
    return path


def z_up_room(width=6.0):
    return room(width).apply_transform(Y_TO_Z_UP)


def edited(glb, edit):
    """The file's bytes with its JSON changed."""
    (size,) = struct.unpack("<I", glb[12:16])
    description, rest = json.loads(glb[20 : 20 + size]), glb[20 + size :]
    edit(description)
    text = json.dumps(description).encode()
    text += b" " * (-len(text) % 4)
    return (
        glb[:8] + struct.pack("<II", 20 + len(text) + len(rest), len(text)) + b"JSON" + text + rest
    )


def names(scenes):
    return [scene.split("@")[0] for scene in scenes]


def view_in(path):
    mesh = load_glb(path, "auto", 1.0, 64)
    return Renderer(mesh).render(Camera.from_fov(8, 8, 90, 1), Place(3, 2, 0.3).pose(1.25))


def test_either_up_axis_gives_the_same_world(tmp_path):
    y_up, z_up = (
        view_in(save(room(), tmp_path / "y.glb")),
        view_in(save(z_up_room(), tmp_path / "z.glb")),
    )
    np.testing.assert_allclose(y_up[1], z_up[1], atol=1e-5)
    assert len(np.unique(y_up[0].reshape(-1, 3), axis=0)) >= 3, "shaded by normals"


def test_a_mirrored_node_still_faces_inwards(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(room(corner=(-6, 0, 0)), transform=np.diag([-1.0, 1, 1, 1]))
    assert view_in(save(scene, tmp_path / "mirrored.glb"))[1].min() > 1


def test_vertex_colours_and_textures_are_read(tmp_path):
    painted, papered = room(), room()
    painted.visual.vertex_colors = (200, 100, 50, 255)
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.new("RGB", (300, 200), (200, 200, 100)),
        baseColorFactor=(1.0, 0.5, 0.5, 1.0),
    )
    papered.visual = trimesh.visual.TextureVisuals(papered.vertices[:, :2], material)
    for mesh in (painted, papered):
        colour, _ = view_in(save(mesh, tmp_path / "coloured.glb"))
        assert np.abs(colour - np.array([200, 100, 50])).max() <= 1


def test_a_val_folder_is_held_out_and_stray_files_are_skipped(tmp_path):
    for width, name in enumerate(["train/a.glb", "train/B.GLB", "val/c.glb", "a.semantic.glb"], 5):
        save(room(width), tmp_path / name)
    (tmp_path / "train/._a.glb").write_text("left by macOS")
    (tmp_path / "train/loop").symlink_to(tmp_path)
    provenance = experiment("env=scenes", f"env.root={tmp_path}").provenance
    assert (names(provenance.train_scenes), names(provenance.held_out_scenes)) == (
        ["B", "a"],
        ["c"],
    )


def test_hm3d_is_split_by_number_and_each_scene_counts_once(tmp_path):
    for name in [
        "train/00001-aaa/aaa.glb",
        "train/00001-aaa/aaa.basis.glb",
        "train/00001-aaa/aaa.semantic.glb",
        "val/00800-bbb/bbb.glb",
        "minival/00800-bbb/bbb.glb",
        "00899-ccc/ccc.glb",
    ]:
        save(z_up_room(), tmp_path / "versioned" / name)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/hm3d").symlink_to(tmp_path / "versioned")
    provenance = experiment("env=hm3d", f"env.root={tmp_path / 'data'}").provenance
    assert names(provenance.train_scenes) == ["aaa"]
    assert names(provenance.held_out_scenes) == ["bbb", "ccc"]


def with_texture(texture, image):
    return lambda glb: edited(glb, lambda d: d.update(textures=[texture], images=[image]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda glb: glb[:-40], "cut short"),
        (lambda glb: b"", "not a binary glTF"),
        (lambda glb: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (lambda glb: glb[:20] + b"?" + glb[21:], "damaged"),
        (with_texture({"extensions": {"GOOGLE_texture_basis": {"source": 0}}}, {}), "Basis"),
        (with_texture({"source": 0}, {"uri": "wall.jpg"}), "wall.jpg"),
    ],
)
def test_a_bad_file_is_named_before_training(tmp_path, damage, message):
    good = save(room(), tmp_path / "a.glb")
    (tmp_path / "b.glb").write_bytes(damage(good.read_bytes()))
    with pytest.raises(UsageError, match=f"b.glb.*{message}"):
        experiment("env=scenes", f"env.root={tmp_path}")


@pytest.mark.parametrize(
    ("mesh", "message", "remedy"),
    [
        (room().apply_scale(1000), "env.scale", "env.scale=0.001"),
        (room(6, 2.6, 2.5), "env.up", "env.up=y"),
    ],
)
def test_an_unclear_scene_names_the_setting_that_mends_it(tmp_path, mesh, message, remedy):
    root = f"env.root={save(mesh, tmp_path / 'scene.glb')}"
    with pytest.raises(UsageError, match=message):
        experiment("env=scenes", root)
    observations, _ = experiment("env=scenes", root, remedy).env.reset(seed=0)
    assert observations["pose"][:, 1, 3] == pytest.approx(1.25)


def test_a_missing_embree_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "embreex.rtcore", None)
    with pytest.raises(UsageError, match="embreex"):
        rays.embree_device.__wrapped__()
