import numpy as np
import pytest
from ale_py import ALEInterface, roms

from curiosity_bench.envs.images import resize
from tests.helpers import make

PLAIN = "env.noise=none env.max_noops=0"
# To the key and out through a door, as a random search found it.
ROUTE = """
rightfire*2 right*2 down*2 left*6 rightfire*2 left*2 right*2 down*10 left*14 leftfire*2 left*4
leftfire*2 fire*4 leftfire*10 down*6 fire*4 up*10 noop*10 right*2 down*2 leftfire*10 left*4
rightfire*2 up*2 left*4 up*6 noop*6 down*6 noop*10 right*6 down*2 left*12 right*10 down*2
rightfire*10 left*4 up*6 rightfire*6 right*16 up*10 leftfire*10 left*10 leftfire*4 up*20 fire*10
left*2 up*2 right*4 rightfire*2 up*8 rightfire*2 left*2 down*2 noop*8 right*8
"""


def started(settings, num_envs=1):
    env = make(f"env=atari {settings}", num_envs=num_envs)
    return env, env.reset(seed=0)[0]


def press(env, actions):
    return [env.step(np.full(env.num_envs, env.specs.actions.index(name))) for name in actions]


@pytest.mark.parametrize(("steps_short", "rooms"), [(0, 2), (12, 1)])
def test_a_scripted_route_reaches_montezumas_second_room(steps_short, rooms):
    runs = (run.split("*") for run in ROUTE.split())
    actions = [name for name, count in runs for _ in range(int(count))]
    actions = actions[: len(actions) - steps_short]
    env, _ = started(f"{PLAIN} env.episode_steps={len(actions)}")
    steps = press(env, actions)
    metrics = steps[-1][4]["final_info"]
    assert metrics["rooms"][0] == rooms
    if rooms == 2:  # the key is worth 100 and the door 300
        assert (metrics["score"][0], sum(step[1][0] for step in steps)) == (400, 2)


def test_pitfalls_next_screen_is_another_room():
    env, _ = started(f"env.id=Pitfall {PLAIN} env.episode_steps=15")
    assert press(env, ["noop"] * 15)[-1][4]["final_info"]["rooms"][0] == 1
    assert press(env, ["left"] * 15)[-1][4]["final_info"]["rooms"][0] == 2


def test_an_episode_and_its_score_cover_all_lives():
    env, _ = started(f"env.id=Qbert {PLAIN} env.clip_rewards=false")
    paid, lives = 0, set()
    for action in np.random.default_rng(0).integers(6, size=2000):
        lives.add(env._games[0]._ale.lives())
        _, rewards, terminated, _, info = env.step(action[None])
        paid += rewards[0]
        if terminated[0]:
            break
    assert lives >= {1, 2, 3, 4}
    assert info["final_info"]["score"][0] == paid >= 50


def test_frames_are_the_emulators_pooled_shrunk_and_stacked():
    env, first = started(f"env.id=ALE/SpaceInvaders-v5 {PLAIN}")
    ale = ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(roms.get_rom_path("space_invaders"))
    ale.reset_game()
    screens = [(ale.act(11), ale.getScreenGrayscale())[1] for _ in range(4 * 50)]
    expected = [resize(np.maximum(*screens[end - 2 : end]), 84) for end in range(188, 201, 4)]
    assert np.array_equal(
        press(env, ["rightfire"] * 50)[-1][0]["observation"][0], np.dstack(expected)
    )
    assert not first["observation"].std(-1).any()


class Recorder:
    """The real emulator, noting the action of each frame."""

    def __init__(self, ale):
        self.ale, self.actions = ale, []

    def act(self, action):
        self.actions.append(action)
        return self.ale.act(action)

    def __getattr__(self, name):
        return getattr(self.ale, name)


@pytest.mark.parametrize(
    ("settings", "chance"),
    [("", 0.25), ("env.stickiness=0.6", 0.6), ("env.noise=none", 0), ("env.noise=persistive", 0)],
)
def test_stickiness_is_drawn_for_each_frame(settings, chance):
    env, _ = started(f"env.id=freeway {settings}")
    recorder = env._games[0]._ale = Recorder(env._games[0]._ale)
    press(env, ["up", "down"] * 200)
    frames = np.reshape(recorder.actions, (-1, 4))
    stuck = frames != np.resize([2, 5], (400, 1))
    after_a_change = stuck[1:][~stuck[:-1, -1]]
    assert after_a_change.mean(0) == pytest.approx(chance ** np.arange(1, 5), abs=0.06)


def test_persistive_noise_walks_by_1_or_11_with_the_actions_parity():
    actions = ["fire", "noop", "up", "right"]  # 1, 0, 2 and 3
    plain, noisy = (
        press(started(f"env.noise={noise}")[0], actions)[-1][0] for noise in ("none", "persistive")
    )
    dark = plain["observation"].max(-1) < 200
    layers = (noisy["observation"].astype(int) - plain["observation"])[dark]  # [pixels, 4]
    assert (layers.min(), layers.max()) == (0, 49)
    assert [set(steps) for steps in np.diff(layers).T % 50] == [{11, 39}, {11, 39}, {1, 49}]
    assert np.array_equal(plain["cell"], noisy["cell"])
