import math

import pytest
import torch

from curiosity_bench.rewards.byol_hindsight import invariance
from tests.helpers import experiment


def maze_reward(name, *overrides):
    return experiment("env=maze", f"reward={name}", *overrides).reward


def test_invariance_worked_by_hand():
    critic = torch.tensor([[6.0, 2.0], [3.0, 1.0]])
    assert invariance(critic.log()).tolist() == pytest.approx([math.log(6 / 4), math.log(1 / 2)])


@pytest.mark.parametrize("count", [1, 3, 8, 11])
def test_each_row_meets_its_own_z_among_distinct_others(count):
    """A critic that knows only a row's own z gives log K. One that knows nothing gives 0."""
    critic = maze_reward("byol_hindsight", "reward.hindsight.candidates=4").judge.critic
    critic.of_context = critic.of_latent = torch.nn.Identity()
    informative = torch.arange(count) % 2 == 0
    losses = critic(20 * torch.eye(count) * informative[:, None], torch.eye(count))
    torch.testing.assert_close(losses, math.log(min(4, count)) * informative)


def batch(reward, count=64):
    targets = torch.randn(count, reward.model.target_size)
    return torch.randn(count, reward.model.context_size), targets / targets.norm(
        dim=1, keepdim=True
    )


def test_the_reward_is_reconstruction_over_lambda_plus_invariance():
    reward = maze_reward("byol_hindsight", "reward.hindsight.trade_off=0.25")
    rewards, loss, log = reward.judge(*batch(reward))
    assert abs(log["invariance_loss"]) > 1e-4
    expected = 4 * log["reconstruction_loss"] + log["invariance_loss"]
    torch.testing.assert_close([rewards.mean(), loss], [expected, expected], rtol=1e-6, atol=0)


def test_the_gated_form_pays_reconstruction_alone():
    reward = maze_reward("byol_hindsight_gated")
    rewards, _, log = reward.judge(*batch(reward))
    assert rewards.mean() == log["reconstruction_loss"]


@pytest.mark.parametrize("name", ["byol_hindsight", "byol_hindsight_gated"])
def test_invariance_trains_generator_and_critic_against_each_other_and_nothing_else(name):
    reward = maze_reward(name)
    contexts, targets = batch(reward)

    def leak():
        torch.manual_seed(1)
        return reward.judge(contexts.requires_grad_(), targets).log["invariance_loss"]

    _, generator, critic = reward.optimisers
    leak().backward()
    assert contexts.grad is None
    assert all(weight.grad is None for weight in reward.judge.reconstructor.parameters())
    before = leak()
    critic.step()
    raised = leak()
    reward.zero_grad()
    generator.step(leak())
    assert before < raised > leak()


def test_the_byols_differ_in_hindsight_alone():
    explore, hindsight = (
        experiment("env=maze", "budget=cpu", f"reward=byol_{name}")
        for name in ("explore", "hindsight")
    )
    differing = {
        key
        for key, _ in hindsight.config["reward"].items()
        if _ != explore.config["reward"].get(key)
    }
    assert differing == {"_target_", "name", "hindsight"}
    torch.testing.assert_close(
        explore.reward.model.state_dict(), hindsight.reward.model.state_dict()
    )


def errors_on_a_coin_toss(name, *overrides):
    """Eight contexts each have an outcome of their own, nudged one of two ways by a coin. Returns
    the error left on those, and the error when each context gets the next one's outcome."""
    reward = maze_reward(name, *overrides)
    contexts, outcomes = batch(reward, 8)
    nudge = batch(reward, 1)[1]

    def verdict(shift):
        rows, coins = torch.randint(8, (128,)), 2 * torch.randint(2, (128, 1)) - 1
        targets = outcomes[(rows + shift) % 8] + 0.7 * coins * nudge
        return reward.judge(contexts[rows], targets / targets.norm(dim=1, keepdim=True))

    for _ in range(400):
        verdict(0).loss.backward()
        for optimiser in reward.optimisers:
            optimiser.step()
    logs = verdict(0).log, verdict(1).log
    return [log.get("reconstruction_loss", log.get("prediction_loss")).item() for log in logs]


@pytest.mark.parametrize("name", ["byol_hindsight", "byol_hindsight_gated"])
def test_hindsight_explains_a_coin_toss_away_but_not_new_dynamics(name):
    noisy, changed = errors_on_a_coin_toss(name)
    assert noisy < 0.05
    assert changed > 1


def test_prediction_keeps_paying_for_a_coin_toss():
    assert errors_on_a_coin_toss("byol_explore")[0] > 0.3


def test_with_the_critic_off_only_reconstruction_is_left():
    reward = maze_reward("byol_hindsight", "reward.hindsight.use_critic=false")
    rewards, loss, log = reward.judge(*batch(reward))
    torch.testing.assert_close([rewards.mean(), loss], [log["reconstruction_loss"] / 0.2] * 2)
    assert len(reward.optimisers) == 2
