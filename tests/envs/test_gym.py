import gymnasium
import numpy as np
import pytest

from curiosity_bench.envs.images import coarse_cell, resize
from tests.helpers import make


def test_it_is_the_gymnasium_task_step_for_step():
    env, plain = make("env=gym"), gymnasium.make("CartPole-v1")
    env.reset(seed=0)
    plain.reset()
    plain.unwrapped.state = env._games[0]._env.unwrapped.state
    length, fell = 0, False
    while not fell:
        expected, _, fell, _, _ = plain.step(1)
        frames, _, terminated, _, info = env.step(np.array([1]))
        seen = info["final_obs"][0]["observation"] if fell else frames["observation"][0]
        assert np.array_equal(seen, expected)
        assert terminated[0] == fell
        length += 1
    assert info["final_info"]["return"][0] == info["final_info"]["length"][0] == length


def test_the_time_limit_can_be_longer_than_the_ids_own():
    env = make("env=gym env.id=MountainCar-v0 env.episode_steps=210")
    env.reset(seed=0)
    assert [env.step(np.array([1]))[3][0] for _ in range(210)].index(True) == 209


def test_an_image_is_resized_with_its_colours_last_and_actions_start_where_the_ids_do():
    env = make("env=gym env.id=tests.envs.tasks:Pictures-v0 env.frame_size=16", num_envs=3)
    env.reset(seed=0)
    frames, rewards, *_ = env.step(np.arange(3))
    assert frames["observation"].shape == (3, 16, 16, 3)
    assert (frames["observation"][..., 0] == 200).all()
    assert rewards.tolist() == [-1, 0, 1]


@pytest.mark.parametrize(("task", "size"), [("FrozenLake-v1", 16), ("Blackjack-v1", 32 + 11 + 2)])
def test_labels_are_one_hot(task, size):
    seen = make(f"env=gym env.id={task}").reset(seed=0)[0]["observation"]
    assert (seen.shape, set(seen.flat)) == ((1, size), {0, 1})


def test_resizing_worked_by_hand():
    """Each new pixel takes one and a half old ones each way."""
    image = np.array([[90, 0, 0], [0, 0, 0], [0, 180, 90]], np.uint8)
    assert resize(image, 2).tolist() == [[40, 0], [40, 80]]
    assert coarse_cell(np.full((9, 9, 3), 100, np.uint8)).tolist() == [3] * 64
