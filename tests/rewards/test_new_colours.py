"""The colour bonus of `ngu_colours`, by hand, against sets, and in the houses."""

import pytest
import torch

from curiosity_bench.nn.colours import colour_codes
from curiosity_bench.rewards.new_colours import new_colour_shares, no_colours
from tests.helpers import collect, experiment, part_of
from tests.rewards.test_contract import assert_resumes_exactly
from tests.rewards.test_more_rewards import paid

HOUSES = "env=houses", "env.train_houses=2", "env.episode_steps=8", "train.envs=2"


def test_a_colours_code_has_a_digit_for_red_green_and_blue():
    frame = torch.tensor([[0, 0, 63], [0, 0, 64], [0, 128, 0], [255, 255, 255]], dtype=torch.uint8)
    assert colour_codes(frame.view(1, 1, 2, 2, 3), 4).tolist() == [[[0, 1, 8, 63]]]


def test_a_colour_pays_once_an_episode_and_only_if_it_lasts():
    frames = [
        [0, 0, 0, 0],
        [0, 0, 1, 2],  # 1 and 2 appear
        [1, 1, 1, 0],  # 1 lasts, and has moved; 2 was noise
        [1, 2, 2, 0],  # 1 is known, and 2 appears again
        [2, 2, 0, 1],  # and now lasts
    ]
    codes = torch.tensor(frames)[:, None]
    starts = torch.tensor([True, False, False, False])[:, None]
    seen = no_colours(1, 2)
    for _ in range(2):
        shares, seen = new_colour_shares(seen, codes[:-1], codes[1:], starts)
        assert shares[:, 0].tolist() == [0, 0.75, 0, 0.5]
        assert seen[0].nonzero()[:, 0].tolist() == [0, 1, 2]


def test_it_agrees_with_sets_of_colours():
    generator = torch.Generator().manual_seed(0)
    before, after = torch.randint(27, (2, 40, 3, 8), generator=generator)
    starts = torch.rand(40, 3, generator=generator) < 0.1
    shares, _ = new_colour_shares(no_colours(3, 3), before, after, starts)
    assert shares.std() > 0
    for env in range(3):
        seen = set()
        for step in range(40):
            earlier, later = set(before[step, env].tolist()), after[step, env].tolist()
            seen = set(earlier) if starts[step, env] else seen
            new = earlier.intersection(later) - seen
            assert shares[step, env] == sum(code in new for code in later) / 8
            seen |= new


def test_a_screen_that_fills_the_view_seldom_pays_unless_it_holds_still():
    generator = torch.Generator().manual_seed(0)
    screens = torch.randint(256, (129, 16, 3, 4, 3), generator=generator, dtype=torch.uint8)
    starts = (torch.arange(128) == 0)[:, None].expand(-1, 16)

    def mean_share(frames):
        codes = colour_codes(frames, 32)
        return new_colour_shares(no_colours(16, 32), codes[:-1], codes[1:], starts)[0].mean()

    assert mean_share(screens) < 0.002  # chance gives 12 in 32,768
    assert mean_share(screens.repeat_interleave(2, 0)[:129]) > 0.45


def warmed_up(*settings):
    built = experiment(*settings)
    rollout = collect(built, 12, draws=torch.linspace(0, 7, 24).view(12, 2) % 1).rollout
    with torch.random.fork_rng():
        torch.manual_seed(0)
        built.reward.update(rollout, built.reward.initial_state(2))
    return built.reward, rollout


def test_in_the_houses_the_bonus_is_added_to_ngu_filtered_in_its_units():
    plain, rollout = warmed_up(*HOUSES, "reward=ngu_filtered")
    kernel = "neighbours=4", "kernel.cluster_distance=0", "kernel.epsilon=1", "kernel.floor=0.586"
    kernel = [f"reward.{setting}" for setting in kernel]
    rewards = [
        paid(warmed_up(*HOUSES, "reward=ngu_colours", *settings)[0], rollout)
        for settings in (
            ["reward.colour_weight=0"],
            [*kernel, "reward.colour_weight=0"],
            [*kernel, "reward.colour_weight=6"],  # in units of 1 / (√(4 × 1/2) + 0.586), or 1/2
        )
    ]
    assert torch.equal(rewards[0], paid(plain, rollout))
    frames = rollout.observations, rollout.next_observations
    codes = (colour_codes(x["observation"], 32) for x in frames)
    shares, _ = new_colour_shares(no_colours(2, 32), *codes, rollout.episode_starts)
    assert shares.max() > 0
    torch.testing.assert_close(rewards[2] - rewards[1], 3 * shares.sqrt(), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("env", ["atari", "minigrid", "gym"])
def test_without_rgb_frames_it_is_ngu_filtered(env):
    names = "ngu_colours", "ngu_filtered"
    ours, plain = (paid(*warmed_up(f"env={env}", "train.envs=2", f"reward={x}")) for x in names)
    assert plain.std() > 0
    assert torch.equal(ours, plain)


def test_in_the_houses_pieces_agree_with_the_whole_and_leave_their_state_alone():
    reward, rollout = warmed_up(*HOUSES, "reward=ngu_colours")
    first, state = reward.score(part_of(rollout, slice(5)), reward.initial_state(2))
    colours = state["colours"].clone()
    second, _ = reward.score(part_of(rollout, slice(5, None)), state)
    torch.testing.assert_close(torch.cat([first, second]), paid(reward, rollout))
    assert colours.any() and torch.equal(state["colours"], colours)


def test_a_resume_is_exact_in_the_houses():
    settings = *HOUSES, "reward=ngu_colours", "train.rollout_steps=5"
    assert_resumes_exactly(lambda: experiment(*settings))
