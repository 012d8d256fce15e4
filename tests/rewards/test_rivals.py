"""The property that defines each of the newer rewards, and the first-visit controls."""

import math
from dataclasses import replace

import pytest
import torch

from curiosity_bench.rewards.deir import novelty_ratios
from curiosity_bench.rewards.drnd import count_bonus
from curiosity_bench.rewards.etd import geometric_delays, quasimetric
from curiosity_bench.rewards.queue import Queue
from tests.helpers import collect, experiment, part_of
from tests.rewards.test_more_rewards import (
    PLACES,
    build,
    coin_toss,
    paid,
    round_the_ring,
    steps,
    teach,
    walk,
)


def test_first_visit_pays_one_for_what_the_episode_has_not_shown():
    reward, episode = build("first_visit"), walk(0, 1, 0, 2, 2, 1, 3)
    first, state = reward.score(episode, reward.initial_state(1))
    assert first[:, 0].tolist() == [1, 0, 1, 0, 0, 1]
    assert torch.equal(reward.score(episode, state)[0], first)


def test_noise_fools_first_visit_and_not_first_cell():
    pay = {}
    for name in ("first_visit", "first_cell"):
        built = experiment("env=mazes", "env.noise=on_demand", f"reward={name}")
        rollout = collect(built, 6, draws=torch.zeros(6, 8)).rollout
        assert not rollout.actions.any()  # it stays put
        pay[name] = paid(built.reward, rollout).mean().item()
    assert pay["first_visit"] > 0.9 and pay["first_cell"] == 0


def test_a_queue_keeps_the_last_samples_that_were_chosen():
    queue, numbers = Queue(3, numbers=torch.zeros(())), torch.arange(8.0)
    queue.add(numbers == 1, numbers=numbers)
    assert queue.draw(50)[0].unique().tolist() == [1]
    queue.add(numbers % 2 == 0, numbers=numbers)
    assert queue.draw(50)[0].unique().tolist() == [2, 4, 6]


def test_noveld_pays_for_crossing_into_the_unknown_once_an_episode():
    reward = build("noveld", "reward.trained_share=1")
    teach(reward, lambda: steps(0, 0, torch.randint(4, (1, 64)), True), 60)
    known, unknown = reward.novelty_of(torch.eye(PLACES)[[1, 7]]).tolist()
    assert unknown > 5 * known
    _, outwards, inwards, again = paid(reward, walk(0, 1, 7, 2, 7))[:, 0].tolist()
    assert outwards == pytest.approx(unknown - known / 2, rel=1e-4)
    assert inwards == again == 0


def test_drnds_second_term_falls_as_one_over_the_root_of_the_visits():
    targets = torch.tensor([-1.0, 1])[:, None].expand(2, 20_000)
    for visits in (16, 64):
        guesses = targets.gather(0, torch.randint(2, (visits, 20_000))).mean(0)
        expected = math.sqrt(2 / math.pi / visits)  # the mean size of a normal deviate
        assert count_bonus(guesses, targets) / 20_000 == pytest.approx(expected, rel=0.04)


@torch.no_grad()
def test_drnd_settles_on_the_mean_of_its_targets():
    reward = build("drnd", "reward.trained_share=1")
    with torch.enable_grad():
        teach(reward, lambda: steps(0, 0, torch.randint(4, (1, 256)), True), 100)
    frames = reward._whitened(torch.eye(PLACES)[:4])
    guesses, targets = reward.predictor(frames), reward._all_targets(frames)
    assert (guesses - targets.mean(0)).norm() < 0.3 * (guesses - targets[0]).norm()


def test_lpm_pays_while_the_model_improves_and_never_for_noise():
    reward = build("lpm", "reward.queue=1024")
    teach(reward, coin_toss, 7)
    assert not paid(reward, coin_toss()).any()
    teach(reward, coin_toss, 25)
    assert paid(reward, coin_toss())[:, ::2].mean() > 0.3

    def noise():
        return part_of(coin_toss(), envs=slice(1, None, 2))

    assert teach(reward, noise, 100)["prediction_loss"] > 0.09
    assert paid(reward, noise()).mean().abs() < 0.15


def test_deirs_ratio_worked_by_hand():
    query, entries = torch.tensor([[[3.0, 4, 1]]]), torch.tensor([[[0.0, 0, 3], [3, 4, 1]]])
    assert novelty_ratios(query, entries, 2)[0, 0].tolist() == pytest.approx([25 / 2, 0], abs=1e-5)


@pytest.mark.parametrize("norm", ["layer", "batch"])
def test_deir_learns_to_tell_real_steps_and_pays_only_for_what_is_new_to_the_episode(norm):
    reward = build("deir", f"reward.discriminator_norm={norm}")
    assert teach(reward, round_the_ring, 1)["accuracy"] < 0.7
    assert teach(reward, round_the_ring, 150)["accuracy"] > 0.9
    episode = walk(0, 1, 2, 1, 0)
    with torch.no_grad():
        first, state = reward.score(episode, reward.initial_state(1))
        torch.testing.assert_close(reward.score(episode, state)[0], first)
    assert first[2:].max() < 1e-4 < 0.1 < first[:2].min()


def test_deirs_batch_norm_learns_from_batches_and_yet_scores_each_step_alone():
    built = experiment("env=minigrid", "reward=deir", "reward.discriminator_norm=batch")
    reward, rollout = built.reward, collect(built, 6).rollout
    state = reward.initial_state(rollout.actions.shape[1])
    reward.update(rollout, state)
    means = {k: x.clone() for k, x in reward.named_buffers() if k.endswith("running_mean")}
    layers = [x for x in reward.modules() if isinstance(x, torch.nn.ReLU)]
    assert len(means) == 1 + len(layers)  # the input's too
    assert all(mean.any() for mean in means.values())
    with torch.no_grad():
        whole = reward.train().score(rollout, state)[0]
        torch.testing.assert_close(reward.score(part_of(rollout, slice(2)), state)[0], whole[:2])
    assert all(torch.equal(reward.get_buffer(name), mean) for name, mean in means.items())


def test_the_quasimetric_worked_by_hand():
    codes = torch.tensor([[2.0, 0, 0, 0], [0, 1, 3, 4]])
    assert quasimetric(codes, codes).tolist() == [[0, 2 + 5], [1 + 5, 0]]


def test_delays_are_geometric_and_stay_within_reach():
    delays = geometric_delays(torch.full((20_000,), 3), 0.5)
    assert (delays.bincount() / 20_000).tolist() == pytest.approx(
        [0, 4 / 7, 2 / 7, 1 / 7], abs=0.01
    )


def test_etd_learns_that_far_places_are_far_from_rollouts_of_one_step():
    """Pairs more than a step apart can come only from its history."""
    reward, moves = build("etd", "reward.discount=0.7"), torch.randint(2, (300, 32))
    places = [torch.randint(PLACES, (32,))]
    for move in moves:
        places.append((places[-1] + 2 * move - 1).clamp(0, PLACES - 1))
    path = torch.stack(places)
    rollout = steps(path[:-1], moves, path[1:], torch.arange(300)[:, None] == 0)
    state = reward.initial_state(32)
    for step in range(300):
        piece = part_of(rollout, slice(step, step + 1))
        reward.update(piece, state)
        state = reward.score(piece, state)[1]
    near, far, farther = paid(reward, steps(0, 0, [[1, 3, 6]], True))[0]
    assert 0 < near < far < farther
    assert paid(reward, walk(0, 1, 0))[1] < 1e-3


def test_etd_never_pairs_two_episodes():
    reward, seen = build("etd"), []
    episodes = torch.arange(12)[:, None] // 3
    rollout = steps(episodes, 0, episodes)
    rollout = replace(rollout, episode_starts=torch.arange(12)[:, None] % 3 == 0)
    state = reward.score(part_of(rollout, slice(5)), reward.initial_state(1))[1]
    reward.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    reward.update(part_of(rollout, slice(5, None)), state)
    assert torch.equal(*seen) and len(seen[0].argmax(1).unique()) == 3
