"""`3dgs_robust` and `3dgs_coverage`."""

import pytest
import torch

from curiosity_bench.rewards.splats_robust import cubes_of
from tests.rewards.test_splats import FORWARD, LEFT, PAUSE, RIGHT, fly, long_episodes, rewards_of
from tests.splatting.test_model import view_of


def flickering(rollout):
    """The middle of every frame shows four patches of new colours."""
    colour = rollout.next_observations["colour"]
    patches = torch.randint(256, (*colour.shape[:2], 2, 2, 3), dtype=torch.uint8)
    colour[:, :, 6:26, 6:26] = patches.repeat_interleave(10, 2).repeat_interleave(10, 3)
    return rollout


def test_a_surface_keeps_its_cube_when_the_camera_moves():
    # At 2 m a pixel is half a metre wide, so a step of 1 m shifts the image by two.
    here, there = (cubes_of(view_of(2.0, shift=shift), 1.0) for shift in (0.0, 1.0))
    assert (here[:, 2:] == there[:, :-2]).all()
    assert len(set(here.ravel())) == 16 and here[0, 0] == here[1, 1] != here[1, 2]


@pytest.mark.parametrize(
    ("reward", "is_trapped"), [("3dgs", True), ("3dgs_robust", False), ("3dgs_coverage", False)]
)
def test_flicker_stops_paying_and_new_views_still_pay(reward, is_trapped):
    built = long_episodes(f"reward={reward}", "env.train_houses=4")
    rollout = fly(built, [PAUSE] * 30 + [LEFT] * 12)
    still = rollout.next_observations["colour"][30:].clone()
    flickering(rollout).next_observations["colour"][30:] = still
    paid = (rewards_of(built, rollout) > 0).float()
    assert paid[12:30].mean() == is_trapped
    assert paid[30:].mean() > 0.8


@pytest.mark.parametrize("reward", ["3dgs_robust", "3dgs_coverage"])
def test_shaking_before_a_wall_stops_paying(reward):
    built = long_episodes(f"reward={reward}", "env.train_houses=4")
    paid = rewards_of(built, fly(built, [FORWARD] * 40 + [LEFT, RIGHT] * 20)) > 0
    assert paid[:40].any() and not paid[-20:].any()


def test_coverage_worked_by_hand():
    built = long_episodes("reward=3dgs_coverage", "reward.error.blur=0", "env.train_houses=4")
    rollout = fly(built, [PAUSE])
    rollout.observations["depth"] = torch.zeros(1, 4, 32, 32)  # so the model stays empty
    depth = rollout.next_observations["depth"]
    depth[:] = 0
    depth[0, 0] = 1  # all new
    depth[0, 1, :8] = 1  # a quarter of the pools
    depth[0, 2, ::2] = 1  # half of each pool
    depth[0, 3] = 0.05  # too near to be inserted
    assert built.reward.errors(rollout, [None] * 4)[0][0].tolist() == [1, 1 / 4, 1 / 4, 0]
