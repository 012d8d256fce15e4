import json
import re

import pytest

from curiosity_bench.cli.main import main
from curiosity_bench.contracts import UsageError
from tests.helpers import make, room
from tests.scans.files import names, save, scenes_env, z_up_room

# Each has the environment, and its files. Scene `a` is for training, and `Pablo` is held out.
LAYOUTS = {
    "downloader": (
        "hm3d",
        "versioned_data/hm3d-0.2/hm3d/train/00001-a/a.basis.glb",
        "versioned_data/hm3d-0.2/hm3d/train/00001-a/a.semantic.glb",
        "versioned_data/hm3d-0.2/hm3d/val/00800-Pablo/Pablo.basis.glb",
        "versioned_data/hm3d-0.2/hm3d/minival/00800-Pablo/Pablo.basis.glb",
    ),
    "unpacked": ("hm3d", "00001-a/a.glb", "00001-a/a.basis.glb", "00899-Pablo/Pablo.glb"),
    "paper": (
        "hm3d",
        "hm3d/hm3d_glb/00001-a/a.glb",
        "hm3d/hm3d_nav/00001-a/a.basis.glb",
        "hm3d-val/hm3d_glb/00800-Pablo/Pablo.glb",
        "hm3d-val/hm3d_nav/00800-Pablo/Pablo.basis.glb",
    ),
    "gibson": ("gibson", "gibson/a.glb", "gibson/Pablo.glb", "other/skokloster.glb"),
}


def splits(env):
    provenance = env.provenance()
    return names(provenance.train_scenes), names(provenance.held_out_scenes)


@pytest.mark.usefixtures("short_flights")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_trains_and_scores(tmp_path, layout):
    (env, *files), root = LAYOUTS[layout], tmp_path / "data"
    for width, name in enumerate(files, 5):
        save(z_up_room(width), root / name).with_suffix(".navmesh").write_bytes(b"TESM")
    if layout == "downloader":
        (root / "scene_datasets").mkdir()
        (root / "scene_datasets/hm3d").symlink_to(root / "versioned_data/hm3d-0.2/hm3d")
        root /= "scene_datasets"
    short = "budget=smoke train.steps=128 eval.episodes=1 eval.video_steps=0"
    assert main(["run", f"env={env}", f"env.root={root}", f"out={tmp_path}", *short.split()]) == 0
    result = json.loads(next(tmp_path.glob("*/result.json")).read_text())
    assert (result["env"], result["scored_on_training_scenes"]) == (env, False)
    assert [names(scenes) for scenes in result["scenes"].values()] == [["a"], ["Pablo"]]
    assert 20 < result["metrics"]["completeness_128"] <= 100


def test_plain_textures_are_preferred_to_basis(tmp_path):
    (tmp_path / "00001-a").mkdir()
    (tmp_path / "00001-a/a.basis.glb").write_text("it is never opened")
    save(z_up_room(), tmp_path / "00001-a/a.glb")
    assert splits(make("env=hm3d", f"env.root={tmp_path}")) == (["a"], ["a"])


def test_a_val_folder_is_held_out_and_stray_files_are_skipped(tmp_path):
    for width, name in enumerate(["train/a.glb", "train/B.GLB", "val/c.glb", "a.semantic.glb"], 5):
        save(room(width), tmp_path / name)
    room().export(tmp_path / "train/a.obj")
    (tmp_path / "train/._a.glb").write_text("left by macOS")
    (tmp_path / "train/loop").symlink_to(tmp_path)
    assert splits(scenes_env(tmp_path)) == (["B", "a"], ["c"])


@pytest.mark.usefixtures("short_flights")
def test_a_copy_of_a_training_scene_is_marked(tmp_path):
    for name in ("train/a.glb", "val/renamed.glb"):
        save(room(), tmp_path / name)
    short = "budget=smoke reward=none train.steps=128 eval.episodes=1 eval.video_steps=0"
    assert (
        main(["run", "env=scenes", f"env.root={tmp_path}", f"out={tmp_path}", *short.split()]) == 0
    )
    assert json.loads(next(tmp_path.glob("*/result.json")).read_text())["scored_on_training_scenes"]


def test_the_wrong_gibson_download_is_named(tmp_path):
    (tmp_path / "Pablo").mkdir()
    z_up_room().export(tmp_path / "Pablo/mesh_z_up.obj")
    with pytest.raises(UsageError, match="original GibsonEnv"):
        make("env=gibson", f"env.root={tmp_path}")


def test_faults_in_later_scenes_are_all_named_before_a_folder_is_made(tmp_path, capsys):
    for name, scale in {"a": 1, "b": 1000, "c": 0.01}.items():
        save(room().apply_scale(scale), tmp_path / f"scenes/{name}.glb")
    root, out = f"env.root={tmp_path / 'scenes'}", f"out={tmp_path / 'runs'}"
    assert main(["run", "env=scenes", root, out]) == 2
    message = capsys.readouterr().err
    assert all(words in message for words in ("b.glb", "c.glb", "env.skip"))
    assert not (tmp_path / "runs").exists()


@pytest.mark.usefixtures("short_flights")
def test_a_result_of_the_first_readers_opens_and_is_ranked_apart(tmp_path, capsys):
    root = f"env.root={save(room(), tmp_path / 'a.glb')}"
    command = ["run", "env=scenes", root, "agent=random", "eval.episodes=1", "eval.video_steps=0"]
    assert main([*command, "env.indoors=false", "env.materials=habitat", f"out={tmp_path}"]) == 0
    (config,) = tmp_path.glob("*/config.yaml")
    newer = r"  (indoors|materials|held_out_scenes|skip_episodes): .*\n"
    config.write_text(re.sub(newer, "", config.read_text()))
    result = json.loads((path := config.with_name("result.json")).read_text())
    del result["scenes_version"]
    path.write_text(json.dumps(result | {"hash": "0" * 12}))

    assert main(["eval", str(config.parent)]) == 0
    assert "this is a new result" in capsys.readouterr().err
    (again,) = config.parent.glob("eval/*/result.json")
    assert json.loads(again.read_text())["metrics"] == result["metrics"]
    assert main(["leaderboard", str(tmp_path)]) == 0
    assert "scenes_version=2" in capsys.readouterr().out


def test_exports_of_one_name_are_chosen_by_their_folders(tmp_path):
    for width, folder in enumerate(("attic", "hall", "kitchen"), 5):
        save(room(width), tmp_path / folder / "textured_output.glb")
    every = scenes_env(tmp_path).provenance().train_scenes
    chosen = scenes_env(tmp_path, "env.skip=[attic] env.held_out_scenes=[hall]").provenance()
    assert (chosen.held_out_scenes, chosen.train_scenes) == (every[1:2], every[2:])
