import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from curiosity_bench.errors import UsageError
from curiosity_bench.sim.assets.files import SceneFile
from curiosity_bench.sim.assets.polygons import triangulate
from curiosity_bench.sim.mesh import normals_and_areas

# A wall of 4 × 2.5 m with a doorway of 1 × 2 m, a quad and a triangle. All face along z.
DOORWAY = (0, 0), (1, 0), (1, 2), (2, 2), (2, 0), (4, 0), (4, 2.5), (0, 2.5)
POINTS = [(x, y, 0) for x, y in (*DOORWAY, (5, 0), (6, 0), (6, 1), (5, 1), (7, 0))]
POLYGONS = [8, 9, 10, 11], list(range(8)), [9, 12, 10]
AREA = 8 + 1 + 0.5
SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
FACE = "f 1/1 2/2 3/3 4/4\n"


def read(path):
    return SceneFile.inspect(path).read_mesh(64)


def assert_is_the_wall(path):
    arrays, undrawn = read(path)
    normals, areas = normals_and_areas(arrays["triangles"])
    assert (areas.sum(), undrawn) == (pytest.approx(AREA), set())
    assert (normals[areas > 0, 2] > 0.99).all()


@given(st.integers(0, 2**32 - 1), st.integers(4, 12))
def test_any_star_in_any_plane_keeps_its_area_and_its_front(seed, corners):
    rng = np.random.default_rng(seed)
    turns = (np.arange(corners) + 0.9 * rng.random(corners)) * 2 * np.pi / corners
    x, y = rng.uniform(0.1, 1, corners) * np.array([np.cos(turns), np.sin(turns)])
    across, up = np.linalg.qr(rng.normal(size=(3, 2)))[0].T
    points = x[:, None] * across + y[:, None] * up
    normals, areas = normals_and_areas(points[triangulate(points, np.array([corners]))[0]])
    assert areas.sum() == pytest.approx((x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2)
    assert normals @ np.cross(across, up) == pytest.approx(1)


@pytest.mark.parametrize(
    "spell",
    [
        lambda face: " ".join(str(i + 1) for i in face),
        lambda face: "\t".join(f"{i - len(POINTS)}//1" for i in face) + " # relative",
        lambda face: " \\\n".join(f"{i + 1}/" for i in face),
    ],
)
@pytest.mark.parametrize("ending", ["", "\n", "\n\0\0\0", "\n\x1a"])
def test_an_obj_of_concave_and_mixed_polygons(tmp_path, spell, ending):
    lines = [*(f"v {x} {y} {z} 1" for x, y, z in POINTS), "vn 0 0 1", "g wall", "s off"]
    (tmp_path / "a.obj").write_text("\n".join(lines + [f"f {spell(x)}" for x in POLYGONS]) + ending)
    assert_is_the_wall(tmp_path / "a.obj")


@pytest.mark.parametrize(("corner", "kind"), [("5/4", "vertex"), ("4/5", "texture coordinate")])
def test_an_index_past_the_end_says_of_what(tmp_path, corner, kind):
    Image.new("RGB", (2, 2)).save(tmp_path / "a.png")
    (tmp_path / "a.mtl").write_text("newmtl a\nmap_Kd a.png\n")
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\nusemtl a\n{SQUARE}f 1/1 2/2 {corner}\n")
    with pytest.raises(UsageError, match=f"names a {kind} beyond the 4 "):
        read(tmp_path / "a.obj")


@pytest.mark.parametrize("order", ["<", ">", None])
@pytest.mark.parametrize("ending", [b"", b"\r\n", b"\0junk"])
def test_a_ply_of_concave_and_mixed_polygons(tmp_path, order, ending):
    kind = {"<": "binary_little_endian", ">": "binary_big_endian", None: "ascii"}[order]
    header = ["ply", "comment before the format", f"format {kind} 1.0", "obj_info scanner"]
    header += [f"element vertex {len(POINTS)}", *(f"property double {axis}" for axis in "xyz")]
    header += ["element face 3", "property list uint8 uint32 vertex_index", "property short id"]
    header += ["element camera 1", "property float focal", "end_header\n"]
    rows = [("3d", point) for point in POINTS]
    rows += [*((f"B{len(x)}Ih", (len(x), *x, -1)) for x in POLYGONS), ("f", (1,))]
    body = (
        struct.pack(order + layout, *row) if order else f"{' '.join(map(str, row))}\n".encode()
        for layout, row in rows
    )
    (tmp_path / "a.ply").write_bytes("\n".join(header).encode() + b"".join(body) + ending)
    assert_is_the_wall(tmp_path / "a.ply")


@pytest.mark.parametrize("libraries", ["mtllib a.mtl my b.mtl", "mtllib a.mtl\nmtllib MY B.MTL"])
def test_materials_come_from_several_files(tmp_path, libraries):
    (tmp_path / "a.mtl").write_text("newmtl red\nKd 1 0 0\nTr 1\n")
    (tmp_path / "my b.mtl").write_text("newmtl lamp\nKd 0 0 0.2\nKe 0 1 0\nnewmtl air\nd 0\n")
    faces = "".join(f"usemtl {name}\n{FACE}" for name in ("red", "lamp", "air", "lost"))
    (tmp_path / "a.obj").write_text(f"{libraries}\n{SQUARE}{faces}l 1 2\n")
    arrays, undrawn = read(tmp_path / "a.obj")
    assert len(arrays["colours"]) == 6
    assert {(255, 0, 0), (0, 255, 51)} < set(map(tuple, arrays["colours"][:, 0].tolist()))
    lost = "the material lost, which no .mtl file defines"
    assert undrawn == {"lines", "fully transparent surfaces", lost}


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ("-s 4 4 1", (0, -3), (4, 1)),
        ("-o 0.5 0.25 -blendu off -s 2 -bm 1", (0.5, -0.25), (2.5, 0.75)),
        ("-clamp on -s 3 3 3", (0, 0), (1, 1)),
    ],
)
def test_texture_options_move_the_coordinates(tmp_path, options, low, high):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "my tiles.png")
    (tmp_path / "a.mtl").write_text(f"newmtl a\nmap_Kd {options} my tiles.png\n")
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\n{SQUARE}usemtl a\n{FACE}")
    uvs = read(tmp_path / "a.obj")[0]["uvs"]
    np.testing.assert_allclose([uvs.min((0, 1)), uvs.max((0, 1))], [low, high], atol=1e-3)


def test_a_ply_may_have_a_texture_for_each_face(tmp_path):
    for name in ("red", "blue"):
        Image.new("RGB", (2, 2), name).save(tmp_path / f"{name}.png")
    lines = ["ply", "format ascii 1.0", *(f"comment TextureFile {x}.png" for x in ("red", "blue"))]
    lines += ["element vertex 3", *(f"property float {axis}" for axis in "xyz"), "element face 2"]
    lines += ["property list uchar int vertex_indices", "property list uchar float texcoord"]
    lines += ["property int texnumber", "end_header", "0 0 0", "1 0 0", "0 1 0"]
    lines += ["3 0 1 2 6 0 0 1 0 0 1 1", "3 2 1 0 6 0 0 1 0 0 1 0"]
    (tmp_path / "a.ply").write_text("\n".join(lines))
    arrays, _ = read(tmp_path / "a.ply")
    (front,) = arrays["texture_ids"][normals_and_areas(arrays["triangles"])[0][:, 2] > 0]
    assert arrays[f"image {front}"][0, 0].tolist() == [0, 0, 255]


def test_a_comment_that_ends_in_a_backslash_takes_no_vertex_with_it(tmp_path):
    (tmp_path / "a.obj").write_text(f"# from C:\\scans\\\n{SQUARE}v 9 9 9\n{FACE}")
    assert normals_and_areas(read(tmp_path / "a.obj")[0]["triangles"])[1].sum() == 1
