"""Training the goal policy and the mappers."""

import copy

import pytest
import torch

from curiosity_bench.agents.mapping.mappers import LABEL
from curiosity_bench.contracts import UsageError
from curiosity_bench.evaluation.held_out import play_held_out
from curiosity_bench.nn.digest import weights_digest
from curiosity_bench.training import goals
from curiosity_bench.training.ppo import PPO
from tests.helpers import collect, experiment, trainer_for

SMALL = "env.train_houses=2", "agent.goal_steps=5", "train.rollout_steps=15", "agent.map_size=16"
LEARNED_MAPPERS = "ans_rgb", "occant_rgb", "occant_rgbd"


def test_a_goal_earns_what_comes_before_its_episode_ends():
    rewards = torch.tensor([[1.0, 1, 1], [2, 2, 2], [4, 4, 4]])
    ended = torch.tensor([[0, 0, 1], [0, 1, 0], [0, 0, 1]]).bool()
    assert goals.earned_by_goal(rewards, ended).tolist() == [7, 3, 1]


def test_ppo_gets_the_goals_as_they_were_chosen(monkeypatch):
    built, batches = experiment("agent=ans_depth", *SMALL, "env.episode_steps=10"), []
    torch.nn.init.normal_(built.agent.goal_policy.actor[-2].weight)
    monkeypatch.setattr(PPO, "update", lambda _, batch, steps: batches.append(batch) or {})
    row, _ = trainer_for(built).update()
    (batch,) = batches
    logits = built.agent.goal_policy(batch.inputs, {})[0].logits
    log_probs = logits.log_softmax(-1).gather(2, batch.actions[..., None])[..., 0]
    torch.testing.assert_close(log_probs, batch.behaviour_log_probs)
    assert log_probs.std() > 0.01 and len(batch.actions.unique()) > 6
    assert batch.inputs.episode_starts[:, 0].tolist() == [True, False, True]
    assert row["reward/intrinsic"] > 0 and row["action/pause"] == 0


def test_the_goal_policy_learns_to_favour_goals_that_earn(monkeypatch):
    leg = goals.GoalTrainer._leg

    def paying_for_explored(trainer, turn):
        real = leg(trainer, turn)
        views = real.decision.observations[:, 1].flatten(1)
        return real._replace(intrinsic=views.gather(1, real.decision.goals[:, None])[:, 0] / 255)

    monkeypatch.setattr(goals.GoalTrainer, "_leg", paying_for_explored)
    settings = "agent.goal_steps=1", "train.rollout_steps=16", "agent.map_size=6.4"
    schedule = "train.steps=1280", "train.intrinsic_discount=0"
    built = experiment("agent=ans_depth", *SMALL, *settings, *schedule)
    trainer, agent = trainer_for(built), built.agent

    def chance_of_explored():
        views = agent.last_decision(trainer._collector.memory).observations
        policy = agent.goal_policy.actor(views / 255).softmax(-1)
        return (policy * (views[:, 1].flatten(1) > 0)).sum(1).mean()

    for _ in range(8):
        trainer.update()
    views = agent.last_decision(trainer._collector.memory).observations
    assert (views[:, 1] > 0).float().mean() < 0.6 < 0.8 < chance_of_explored()


def test_random_goals_teach_the_policy_nothing():
    built = experiment("agent=ans_depth", *SMALL, "agent.goals=random")
    before = weights_digest(built.agent)
    trainer_for(built).update()
    assert weights_digest(built.agent) == before


@pytest.mark.parametrize("agent", LEARNED_MAPPERS)
def test_a_mapper_fits_its_labels(agent):
    built = experiment(f"agent={agent}", *SMALL)
    experience = collect(built, 1)
    channels = {**experience.inputs.observations, **experience.labels}
    examples = built.agent.examples({name: x[0] for name, x in channels.items()})
    mapper = built.agent.supervised_part()
    adam = torch.optim.Adam(mapper.parameters(), 2e-3)
    for _ in range(40):
        adam.zero_grad()
        mapper(examples).backward()
        adam.step()
    found, true = mapper.logits(examples)[:, 1] > 0, examples[LABEL][:, 1] > 0
    assert (found & true).sum() > 0.7 * (found | true).sum()


@pytest.mark.parametrize("agent", LEARNED_MAPPERS)
def test_the_odds_of_a_predicted_obstacle_are_raised(agent):
    built = experiment(f"agent={agent}", *SMALL, "agent.obstacle_odds=8")
    channels = {name: x[0] for name, x in collect(built, 1).inputs.observations.items()}
    one_in_five = torch.full((1, 2, 3, 3), 1 / 4).log()
    built.agent.mapper.logits = lambda _: one_in_five.clone()
    occupied, explored = built.agent.local_maps(channels)[0]
    torch.testing.assert_close(occupied, torch.full((3, 3), 2 / 3))
    torch.testing.assert_close(explored, torch.full((3, 3), 1 / 5))


def test_a_mapper_resumes_exactly():
    settings = "agent=occant_rgb", *SMALL, "env.episode_steps=22"
    whole, resumed = (trainer_for(experiment(*settings)) for _ in range(2))
    whole.update()
    resumed.load_state_dict(copy.deepcopy(whole.state_dict()))
    assert whole.update() == resumed.update()
    assert weights_digest(whole.agent) == weights_digest(resumed.agent)


@pytest.mark.usefixtures("short_flights")
def test_an_episode_goes_alike_in_any_batch():
    built = experiment("agent=ans_depth")
    (alone,), (together,) = (play_held_out(built.make_env, built.agent, n, 0) for n in (1, 2))
    assert alone[0].actions == together[0].actions
    assert alone[0].actions.count(0) > 20 > alone[0].metrics["collisions"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("env=maze", "needs the channels depth, pose"),
        ("train.rollout_steps=30", "must be a multiple"),
        ("agent.band=[1.4,1.1]", "lower height"),
        ("agent=occant_rgb env.occupancy=false", "occupancy"),
    ],
)
def test_what_a_mapper_cannot_do_is_refused(settings, words):
    with pytest.raises(UsageError, match=words):
        experiment("agent=ans_depth", *settings.split())


def test_fine_tuning_anchors_the_goal_policy():
    settings = "env.task=apples", "reward=area", "train.anchor_weight=0.1"
    trainer = trainer_for(experiment("agent=ans_depth", *SMALL, *settings))
    first, second = (trainer.update()[0]["ppo/anchor_kl"] for _ in range(2))
    assert 0 <= first < second
