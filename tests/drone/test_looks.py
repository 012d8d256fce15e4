"""Mirroring and new looks change what training shows, and nothing else."""

from types import SimpleNamespace

import numpy as np
import pytest

from curiosity_bench.cli.main import main
from curiosity_bench.sim.habitat import renderer as habitat
from curiosity_bench.sim.procgen.house import generate_house
from curiosity_bench.sim.procgen.looks import repainted_mesh
from tests.drone.stepping import by_step, some_actions
from tests.helpers import make

PLAIN = "env.train_houses=2 env.frame_size=16 env.episode_steps=99 env.stagger=false"
SWAPPED = np.array([0, 2, 1, 3])
DRONES = 8


def flown(settings, actions, options=None):
    env = make(f"{PLAIN} env.mirror=false env.restyle=0 {settings}", num_envs=actions.shape[1])
    env.reset(seed=0, options=options)
    return by_step(env, actions)[0], [episode.flight.is_mirrored for episode in env._current]


def test_a_mirrored_flight_is_the_mirror_image_of_one_with_turns_swapped():
    actions, noise = some_actions(30, DRONES), "env.noise=tv env.task=apples"
    mirrored, flips = flown(f"{noise} env.mirror=true", actions)
    plain, _ = flown(noise, np.where(flips, SWAPPED[actions], actions))
    assert 0 < sum(flips) < DRONES
    for name in ("observation", "depth"):
        expected = plain[name].copy()
        expected[:, flips] = expected[:, flips][:, :, :, ::-1]
        np.testing.assert_array_equal(mirrored[name], expected)
    for name in ("contact", "rewards", "cell"):
        np.testing.assert_array_equal(mirrored[name], plain[name])


def test_a_mirrored_pose_moves_as_the_actions_say_and_fits_its_depth():
    actions = some_actions(30, DRONES)
    record, _ = flown("env.mirror=true", actions)
    poses, motions = record["pose"], make(PLAIN).specs.camera.motions
    moved = np.linalg.inv(poses[:-1]) @ poses[1:]
    free = record["contact"][1:] == 0
    np.testing.assert_allclose(moved[free], motions[actions[1:]][free], atol=1e-4)
    np.testing.assert_allclose(np.linalg.det(poses), 1, atol=1e-5)


@pytest.mark.parametrize("look", ["env.restyle=1", "env.repaint=1"])
def test_a_new_look_changes_colours_alone(look):
    actions = some_actions(10, DRONES)
    (new, _), (plain, _) = flown(look, actions), flown("", actions)
    assert (new["observation"] != plain["observation"]).any((0, 2, 3, 4)).all()
    for name in ("depth", "pose", "contact"):
        np.testing.assert_array_equal(new[name], plain[name])
    np.testing.assert_array_equal(flown("", actions)[0]["observation"], plain["observation"])


def test_repainting_gives_unlit_looks_and_black_ceilings_and_leaves_the_house_as_it_was():
    mesh, rng = generate_house("train", 0)[1], np.random.default_rng(0)
    before = mesh.colours.copy()
    heights = mesh.triangles[..., 1]
    is_ceiling, is_floor = (heights == heights.max()).all(1), (heights == 0).all(1)
    kinds = set()
    for _ in range(30):
        new = repainted_mesh(mesh, rng)
        is_unlit = (new.texture_ids == -1).all()
        assert is_unlit == (new.colours == new.colours[:, :1]).all()
        assert new.colours[is_floor].any()
        kinds.add((is_unlit, not new.colours[is_ceiling].any()))
    assert len(kinds) == 4
    np.testing.assert_array_equal(mesh.colours, before)


def test_held_out_episodes_ignore_every_setting_for_training():
    actions, options = some_actions(5, 3), {"held_out": [0, 1, 2]}
    changed = (
        "env.mirror=true env.restyle=1 env.repaint=0.5 env.train_houses=3 env.episode_steps=2 "
        "env.stagger=true"
    )
    np.testing.assert_equal(flown(changed, actions, options), flown("", actions, options))


@pytest.mark.parametrize("key", ["restyle", "repaint"])
def test_habitat_sim_is_refused_new_looks(key, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(habitat, "connect", lambda: SimpleNamespace(version="0"))
    assert main(["run", "env.simulator=habitat", f"env.{key}=0.5", f"out={tmp_path}"]) == 2
    assert f"Set env.{key}=0." in capsys.readouterr().err
