"""What every reward owes the trainer. The splat rewards need a drone, and are tested apart."""

import copy
import functools
import io
import math

import pytest
import torch

from curiosity_bench import api
from curiosity_bench.experiment.catalogue import options
from curiosity_bench.experiment.results import weights_digest
from curiosity_bench.rollout import guards
from tests.helpers import collect, experiment, part_of, trainer_for

ANYWHERE = [x for x in options("reward") if not x.startswith(("3dgs", "voxels", "area", "none"))]
EPISODIC = (
    *("deir", "e3b", "etd", "first_cell", "first_visit"),
    *("ngu", "ngu_colours", "ngu_filtered", "pseudocounts", "ride"),
)
NO_PLAIN_ERROR = "drnd", "emi", "lpm"  # each has a test of what it pays for
LEARN_NOTHING = "count", "first_cell", "first_visit", "re3"
WITH_TARGETS = "ae", "byol", "disagreement", "icm", "rnd"
MAZE = "env=maze", "env.noise=pixel", "env.episode_steps=8", "train.rollout_steps=12"


def on_the_maze(name, *overrides):
    horizon = ["reward.horizon=3"] if name.startswith("byol") else []
    queue = ["reward.queue=32"] if name == "lpm" else []
    return experiment(*MAZE, f"reward={name}", *horizon, *queue, *overrides)


def warmed_up(name, *overrides):
    built = on_the_maze(name, *overrides)
    rollout, state = collect(built, 12).rollout, built.reward.initial_state(8)
    built.reward.update(rollout, state)
    return built.reward, rollout, state


@functools.cache
def walk_in(env):
    built = experiment(f"env={env}", "reward=count", "train.envs=2")
    return built.env.specs, collect(built, 5).rollout


@pytest.mark.parametrize("name", ANYWHERE)
@pytest.mark.parametrize("env", ["atari", "minigrid", "gym"], ids=["frames", "labels", "vector"])
def test_it_scores_and_learns_from_each_kind_of_observation(env, name):
    """The pinned records have each reward on the maze, through the trainer."""
    specs, rollout = walk_in(env)
    queue = {"reward.queue": 8} if name == "lpm" else {}
    reward = api.make_reward(specs, queue, env=env, reward=name, budget="smoke")
    state = reward.initial_state(2)
    log = guards.update(reward, rollout, state)
    assert guards.score(reward, rollout, state)[0].std() > 0 or name.startswith(("count", "first"))
    assert all(map(math.isfinite, log.values()))
    if name.startswith(WITH_TARGETS):
        assert {"target_variance", "target_rank"} < log.keys()
    if name not in LEARN_NOTHING:
        assert any(key.endswith("_loss") for key in log)


@pytest.mark.parametrize("env", ["maze", "minigrid", "atari", "gym", "houses"])
def test_the_paper_budget_makes_an_update(env):
    small = "train.envs=1", "train.minibatches=1", "train.rollout_steps=2"
    built = experiment(f"env={env}", "reward=byol_hindsight", "budget=paper", *small)
    assert trainer_for(built).update()[0]["reward/reconstruction_loss"] > 0


@pytest.mark.parametrize("name", ANYWHERE)
@torch.no_grad()
def test_scoring_changes_nothing_and_pieces_agree_with_the_whole(name, monkeypatch):
    with torch.enable_grad():
        no_negatives = ["reward.hindsight.candidates=1"] if "hindsight" in name else []
        reward, rollout, state = warmed_up(name, *no_negatives)
    monkeypatch.setattr(torch, "randn", torch.zeros)
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    weights, first_state = copy.deepcopy(reward.state_dict()), copy.deepcopy(state)
    whole, _ = reward.score(rollout, state)
    assert whole.shape == (12, 8)
    assert whole.std() > 0
    torch.testing.assert_close(state, first_state)
    pieces = []
    for times in (slice(0, 1), slice(1, 2), slice(2, 7), slice(7, 12)):
        piece, state = reward.score(part_of(rollout, times), state)
        pieces.append(piece)
    torch.testing.assert_close(torch.cat(pieces), whole)
    for key, value in reward.state_dict().items():
        assert not isinstance(value, torch.Tensor) or torch.equal(value, weights[key])


@pytest.mark.parametrize(
    "name", [name for name in ANYWHERE if name not in EPISODIC + NO_PLAIN_ERROR]
)
def test_what_it_has_learned_pays_less(name):
    reward, rollout, state = warmed_up(name)
    before = reward.score(rollout, state)[0].mean()
    for _ in range(25):
        reward.update(rollout, state)
    assert reward.score(rollout, state)[0].mean() < 0.7 * before


@functools.cache
def policy_after_two_updates(*settings):
    trainer = trainer_for(built := on_the_maze(*settings))
    for _ in range(2):
        trainer.update()
    return weights_digest(built.agent)


@pytest.mark.parametrize("name", ANYWHERE)
def test_weight_zero_gives_the_policy_of_no_reward_and_weight_one_does_not(name):
    control = policy_after_two_updates("none")
    assert policy_after_two_updates(name, "train.intrinsic_weight=0") == control
    assert policy_after_two_updates(name) != control


def assert_resumes_exactly(build):
    unbroken, resumed, file = trainer_for(build()), trainer_for(build()), io.BytesIO()
    for _ in range(2):
        unbroken.update()
    torch.save(unbroken.state_dict(), file)
    file.seek(0)
    resumed.load_state_dict(torch.load(file, weights_only=True))
    assert [resumed.update() for _ in range(2)] == [unbroken.update() for _ in range(2)]
    assert weights_digest(resumed.agent) == weights_digest(unbroken.agent)


@pytest.mark.parametrize("name", ANYWHERE)
def test_a_resume_is_exact(name):
    assert_resumes_exactly(lambda: on_the_maze(name, "train.rollout_steps=5"))


def test_a_resume_is_exact_on_sticky_atari():
    settings = "env=atari", "reward=rnd", "env.stickiness=0.8", "train.rollout_steps=20"
    assert_resumes_exactly(lambda: experiment(*settings))
