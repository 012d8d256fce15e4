"""The property that defines each further reward, on walks among eight one-hot places."""

import math

import numpy as np
import pytest
import torch
from gymnasium import spaces

from curiosity_bench.contracts import Rollout, Specs
from curiosity_bench.experiment.build import make_reward
from curiosity_bench.experiment.config import compose, parse_overrides
from curiosity_bench.rewards.e3b import take_in
from curiosity_bench.rewards.emi import information_loss, kernel_density
from curiosity_bench.rewards.episodic import empty_memory, recall
from curiosity_bench.rewards.pseudocounts import KernelSettings, pseudo_count_bonus
from curiosity_bench.runs.migrations import former_defaults
from curiosity_bench.runs.settings import defining_settings

PLACES = 8
SPECS = Specs(channels={"observation": spaces.Box(0, 1, (PLACES,), np.float32)}, actions=("a", "b"))


def build(name, *overrides):
    settings = ["env=maze", f"reward={name}", "reward.minibatches=1", *overrides]
    if name in ("re3", "first_visit"):
        settings.remove("reward.minibatches=1")
    return make_reward(compose(parse_overrides(settings)), SPECS, 0)


def steps(before, actions, after, starts=False, terminated=False):
    """Each is [T, N], or broadcasts to it."""
    fields = map(torch.as_tensor, (before, actions, after, starts, terminated, False))
    before, actions, after, starts, terminated, truncated = torch.broadcast_tensors(*fields)
    return Rollout(
        observations={"observation": torch.eye(PLACES)[before]},
        actions=actions.clone(),
        next_observations={"observation": torch.eye(PLACES)[after]},
        episode_starts=starts,
        terminated=terminated,
        truncated=truncated,
    )


def walk(*places):
    path = torch.tensor(places)[:, None]
    return steps(path[:-1], 0, path[1:], starts=torch.arange(len(places) - 1)[:, None] == 0)


def round_the_ring():
    """Action 0 goes one place back, and action 1 one on."""
    before, actions = torch.randint(PLACES, (1, 64)), torch.randint(2, (1, 64))
    return steps(before, actions, (before + 2 * actions - 1) % PLACES, starts=True)


def coin_toss():
    """From place 0, action 0 leads to place 1, and action 1 to any of places 2 to 5."""
    actions = torch.arange(128)[None] % 2
    return steps(0, actions, torch.where(actions == 0, 1, torch.randint(2, 6, (1, 128))))


def teach(reward, lesson, updates):
    for _ in range(updates):
        rollout = lesson()
        log = reward.update(rollout, reward.initial_state(rollout.actions.shape[1]))
    return log


@torch.no_grad()
def paid(reward, rollout):
    return reward.score(rollout, reward.initial_state(rollout.actions.shape[1]))[0]


def test_ae_learns_a_code_that_keeps_the_frame_and_pays_for_noise_for_ever():
    reward = build("ae")
    assert teach(reward, coin_toss, 150)["reconstruction_loss"] < 1e-3
    pay = paid(reward, coin_toss())
    assert pay[:, 1::2].mean() > 0.2 > 20 * pay[:, ::2].mean()


def test_an_ensemble_comes_to_agree_about_noise_and_not_about_a_new_place():
    reward = build("disagreement")
    assert teach(reward, coin_toss, 150)["prediction_loss"] > 0.1
    assert paid(reward, steps([[7]], 1, 2)) > 10 * paid(reward, coin_toss()).max()


def test_ama_takes_off_the_error_that_it_expects():
    """Four equally likely one-hots leave an error of 3/4, over eight pixels."""
    pay = {}
    for weight in (0, 1):
        reward = build("ama", f"reward.variance_weight={weight}", "reward.clip_pixels=false")
        teach(reward, coin_toss, 200)
        pay[weight] = paid(reward, coin_toss())[:, 1::2].mean().item()
    assert pay == pytest.approx({0: 3 / 32, 1: 0}, abs=0.01)
    assert paid(reward, steps([[0]], 0, 7)) > 0.2


def test_amas_clip_keeps_a_pixels_surprise_from_being_cancelled():
    """A noisy pixel has variance 3/16. It is hit with chance 1/4, and then has the error 9/16."""
    reward = build("ama")
    teach(reward, coin_toss, 200)
    assert paid(reward, coin_toss())[:, 1::2].mean() == pytest.approx(6 / 16 / 8, abs=0.01)


def test_emis_diversity_is_the_fall_in_density():
    assert kernel_density(torch.zeros(1, 1), torch.tensor([[0.0], [2]])) == (1 + math.exp(-2)) / 2
    reward = build("emi")
    teach(reward, lambda: steps(0, torch.arange(64)[None] % 2, 0), 1)
    stay, leave, come_back = paid(reward, steps([[0, 0, 5]], 0, [[0, 5, 0]]))[0]
    assert stay == 0 < leave == -come_back


def test_doras_target_network_changes_only_when_it_is_due():
    reward = build("dora", "reward.target_copy_rollouts=3")
    teach(reward, coin_toss, 2)
    assert not reward.target(torch.eye(PLACES)).any()
    teach(reward, coin_toss, 1)
    assert torch.equal(reward.target(torch.eye(PLACES)), reward.logits(torch.eye(PLACES)))


def test_emis_information_loss_worked_by_hand():
    assert information_loss(torch.zeros(3), torch.zeros(3)).item() == pytest.approx(math.log(4))
    three = torch.tensor([math.log(3)])
    assert information_loss(three, -three).item() == pytest.approx(2 * math.log(4 / 3))


@torch.no_grad()
def test_emi_embeds_a_line_so_that_a_step_is_an_addition():
    def along_a_line():
        actions = torch.randint(2, (1, 64))
        before = torch.randint(PLACES - 1, (1, 64)) + 1 - actions
        return steps(before, actions, before + 2 * actions - 1)

    reward = build("emi", "reward.pays_for=model_error")
    with torch.enable_grad():
        teach(reward, along_a_line, 300)
    strides = reward.states(torch.eye(PLACES)).diff(dim=0)
    assert reward.actions.weight[1].norm() > 0.7
    assert (strides - reward.actions.weight[1]).norm(dim=1).max() < 0.3
    assert paid(reward, steps([[0]], 1, 5)) > 20 * paid(reward, along_a_line()).max()


def test_dora_starts_at_a_half_and_is_slower_to_tire_of_a_step_that_leads_somewhere_new():
    reward = build("dora")
    dead_end_and_door = steps([[0, 1]], 0, [[0, 2]], terminated=[[True, False]])
    assert paid(reward, dead_end_and_door)[0].tolist() == pytest.approx([math.log(2) ** -0.5] * 2)
    teach(reward, lambda: dead_end_and_door, 20)
    dead_end, door = paid(reward, dead_end_and_door)[0]
    assert dead_end < 0.8 * door < door < math.log(2) ** -0.5


def test_e3bs_bonus_for_one_hot_features_is_one_over_the_count_plus_the_ridge():
    inverses, bonuses = torch.eye(2)[None] / 0.1, []
    for place in (0, 0, 1, 0):
        bonus, inverses = take_in(inverses, torch.eye(2)[[place]])
        bonuses.append(bonus.item())
    assert bonuses == pytest.approx([1 / 0.1, 1 / 1.1, 1 / 0.1, 1 / 2.1], rel=1e-4)


@pytest.mark.parametrize("name", ["e3b", "pseudocounts", "ngu"])
def test_an_episodic_reward_pays_less_for_a_return_and_in_full_in_the_next_episode(name):
    reward = build(name)
    teach(reward, round_the_ring, 3)
    episode = walk(0, 1, 2, 1)
    with torch.no_grad():
        first, state = reward.score(episode, reward.initial_state(1))
        torch.testing.assert_close(reward.score(episode, state)[0], first)
    assert first[2] < 0.3 * first[:2].min()


def test_ride_pays_the_change_in_features_over_the_root_of_the_episodes_visits():
    reward = build("ride")
    with torch.no_grad():
        change = reward.features.encoder(torch.eye(PLACES)[:2]).diff(dim=0).norm().item()
    expected = [change, change / 2**0.5, change / 2**0.5, 0, change / 3**0.5]
    assert paid(reward, walk(0, 1, 0, 1, 1, 0))[:, 0].tolist() == pytest.approx(expected, abs=1e-5)


def test_the_pseudo_count_worked_by_hand():
    kernel = KernelSettings(cluster_distance=0.1, epsilon=0.5, floor=0.5)
    squares = torch.tensor([0.0, 0.1, 1.6, math.inf])  # alike by 1, 1, 1/4 and 0
    assert pseudo_count_bonus(squares, kernel).item() == pytest.approx(1 / (1.5 + 0.5))


def test_ngu_multiplies_by_one_in_familiar_places_and_by_up_to_five_in_new_ones():
    ngu, plain = build("ngu"), build("pseudocounts")
    teach(ngu, lambda: steps(torch.randint(4, (1, 64)), 0, torch.randint(4, (1, 64)), True), 60)
    plain.load_state_dict(
        {k: v for k, v in ngu.state_dict().items() if k.startswith(("features", "usual"))}, False
    )
    episode = walk(0, 1, 7)
    assert (paid(ngu, episode) / paid(plain, episode))[:, 0].tolist() == pytest.approx([1, 5])


def test_re3_pays_the_log_distance_to_the_kth_neighbour_and_never_learns():
    reward = build("re3")
    codes = reward.encoder(torch.eye(PLACES))
    teach(reward, lambda: steps(0, 0, [[0, 0, 0, 1, 1]]), 1)
    expected = [0, (codes[1] - codes[0]).norm().log1p().item()]
    assert paid(reward, steps(0, 0, [[0, 1]]))[0].tolist() == pytest.approx(expected, abs=1e-5)
    assert torch.equal(reward.encoder(torch.eye(PLACES)), codes)


@pytest.mark.parametrize("capacity", [1, 3, 50])
def test_recall_equals_a_list_for_each_episode(capacity):
    memory, lists = empty_memory(3, 1), [[], [], []]
    for piece in range(6):
        before, after, starts = torch.rand(4, 3, 1), torch.rand(4, 3, 1), torch.rand(4, 3) < 0.2
        starts[0] |= piece == 0
        distances, memory = recall(memory, before, after, starts, capacity)
        for step, env in np.ndindex(4, 3):
            if starts[step, env]:
                lists[env] = [before[step, env].item()]
            here = after[step, env].item()
            expected = sorted(abs(here - entry) for entry in lists[env][-capacity:])
            found = distances[step, env][distances[step, env].isfinite()]
            assert found.sort().values.tolist() == pytest.approx(expected, abs=1e-6)
            lists[env].append(here)


def test_a_run_from_before_ama_deir_and_emi_were_mended_keeps_their_old_forms():
    stored = compose(parse_overrides(["env=maze", "reward=ama+deir+emi"]))
    assert former_defaults(stored) == {}
    del stored["reward"]["ama"]["clip_pixels"], stored["reward"]["emi"]["pays_for"]
    del stored["reward"]["deir"]["discriminator_norm"]
    again = compose({"env": "maze", "reward": "ama+deir+emi"} | former_defaults(stored))
    assert defining_settings(again) == defining_settings(stored)
