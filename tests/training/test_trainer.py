import csv

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from curiosity_bench.cli.build import Experiment
from curiosity_bench.cli.results import weights_digest
from curiosity_bench.contracts import Reward
from curiosity_bench.errors import DivergenceError
from curiosity_bench.training.session import load_checkpoint, train
from tests.helpers import Counter, collect, experiment, toy_config, trainer_for

TASK_ONLY = "train.extrinsic_weight=1", "train.intrinsic_weight=0"
FAST = "train.learning_rate=0.01", "train.rollout_steps=8", "agent.features=16", "agent.hidden=16"


class NoisyLearner(Reward):
    """Uses all that a checkpoint must keep: weights, an optimiser, statistics, state and chance."""

    def __init__(self, specs, seed, fails_at=None):
        super().__init__(specs, seed)
        self.model = torch.nn.Linear(2, 1)
        self.adam = self.optimiser(self.model.parameters(), learning_rate=0.01)
        self.moments = self.running_moments()
        self.fails_at = fails_at

    def initial_state(self, num_envs):
        return 0

    def errors(self, rollout):
        return self.model(rollout.next_observations["observation"])[..., 0].square()

    def score(self, rollout, state):
        noise = torch.rand(rollout.actions.shape) * (torch.nan if state == self.fails_at else 1)
        return self.errors(rollout) / self.moments.deviation + noise * state, state + 1

    def update(self, rollout, state):
        self.moments.update(self.errors(rollout))
        self.adam.step(self.errors(rollout).mean())
        return {"updates": state}


def noisy(*overrides, **settings):
    stream = {"scaling": "return", "episodic": False}
    reward = {"_target_": f"{__name__}.NoisyLearner", "name": "noisy", "stream": stream, **settings}
    return Experiment(toy_config(*FAST, *overrides, reward=reward))


def trained(built, updates):
    trainer = trainer_for(built)
    for _ in range(updates):
        row, _ = trainer.update()
    return row


def run(built, folder, stop_at=None, platform=None):
    def report(steps):
        if steps == stop_at:
            raise KeyboardInterrupt

    folder.mkdir(exist_ok=True)
    checkpoint = load_checkpoint(folder) if (folder / "checkpoint.pt").exists() else None
    return train(trainer_for(built), folder, platform or {}, checkpoint, report)


def test_no_transition_spans_two_episodes():
    experience = collect(Experiment(toy_config()), 15)
    rollout = experience.rollout
    before, after = rollout.observations["observation"], rollout.next_observations["observation"]
    assert torch.equal(after - before, torch.tensor([1.0, 0]).expand_as(before))
    assert torch.equal(rollout.episode_starts, before[..., 0] == 0)
    assert torch.equal(rollout.episode_starts[1:], rollout.truncated[:-1])
    assert torch.equal(experience.inputs.previous_actions == 2, rollout.episode_starts)
    assert experience.episodes[:2] == [
        (0, {"return": 3, "length": 3}),
        (1, {"return": 4, "length": 4}),
    ]


def test_it_learns_the_paying_action():
    built = Experiment(toy_config(*TASK_ONLY, *FAST, paying=1, blind=True))
    assert trained(built, 30)["action/b"] > 0.9


@pytest.mark.parametrize(("terminates", "value"), [(False, 2), (True, 1)])
def test_a_time_limit_is_not_death(terminates, value):
    """A reward of 1 at γ = 1/2, in episodes of one step."""
    settings = "train.extrinsic_discount=0.5", "train.envs=1", "train.minibatches=1"
    config = toy_config(*TASK_ONLY, *FAST, *settings, "train.steps=2000", length=1, blind=True)
    config["env"]["terminates"] = terminates
    built = Experiment(config)
    trained(built, 100)
    assert collect(built, 1).values[0, 0, 0].item() == pytest.approx(value, abs=0.15)


@pytest.mark.parametrize("reward", ["3dgs", "3dgs_short"])
def test_weight_zero_gives_the_policy_of_no_reward(reward):
    def policy(*overrides):
        built = experiment("train.rollout_steps=8", *overrides)
        trained(built, 2)
        return weights_digest(built.agent)

    control = policy("reward=none")
    assert policy(f"reward={reward}", "train.intrinsic_weight=0") == control
    assert policy(f"reward={reward}") != control


def test_a_rewards_random_draws_do_not_disturb_a_mixed_run_at_weight_zero():
    def policy(built):
        trained(built, 3)
        return weights_digest(built.agent)

    control = policy(Experiment(toy_config(*FAST, "train.extrinsic_weight=1")))
    assert policy(noisy(*TASK_ONLY)) == control
    assert policy(noisy("train.extrinsic_weight=1")) != control


def test_the_gain_multiplies_what_the_critic_learns():
    def value_loss(gain):
        settings = "env=maze", "reward=count", "train.epochs=1", "train.minibatches=1"
        built = experiment(*settings, "reward.stream.scaling=none", f"reward.stream.gain={gain}")
        return trained(built, 1)["ppo/value_loss"]

    assert value_loss(3) == pytest.approx(9 * value_loss(1), rel=1e-5)


def test_passes_add_up_to_the_same_step():
    whole, split = noisy(), noisy("train.envs_per_pass=1")
    rows = [trained(built, 1) for built in (whole, split)]
    assert rows[0]["ppo/gradient_norm"] == pytest.approx(rows[1]["ppo/gradient_norm"], rel=1e-3)


def test_a_resume_is_exact_and_cuts_the_logs_back(tmp_path):
    settings = "train.steps=320", "train.checkpoint_seconds=0"
    unbroken, resumed = noisy(*settings), noisy(*settings)
    expected = run(unbroken, tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):  # after the row is logged, before it is checkpointed
        run(noisy(*settings), tmp_path / "broken", stop_at=224)
    record = run(resumed, tmp_path / "broken")
    assert weights_digest(resumed.agent) == weights_digest(unbroken.agent)
    assert (record.resumes, record.exact, record.window) == (1, True, expected.window)

    steps = list(range(32, 321, 32))
    with (tmp_path / "broken/metrics.csv").open() as file:
        assert [int(row["steps"]) for row in csv.DictReader(file)] == steps
    events = EventAccumulator(str(tmp_path / "broken/tensorboard"), {"tensors": 0}).Reload()
    assert [event.step for event in events.Tensors("reward/intrinsic")] == steps


def test_the_training_window_is_the_second_half(tmp_path):
    record = run(Experiment(toy_config("train.steps=64", *FAST)), tmp_path)
    # In steps 9 to 16, episodes of 3, 4, 5 and 6 steps end 3, 2, 2 and 1 times.
    assert record.window_mean("length") == (9 + 8 + 10 + 6) / 8


@pytest.mark.parametrize("cause", ["platform", "environment"])
def test_an_inexact_resume_says_so(tmp_path, monkeypatch, cause):
    if cause == "environment":
        monkeypatch.setattr(Counter, "state_dict", lambda self: None)
    settings = "train.steps=128", "train.checkpoint_seconds=0"
    with pytest.raises(KeyboardInterrupt):
        run(noisy(*settings), tmp_path, stop_at=64)
    platform = {"threads": 7} if cause == "platform" else None
    assert not run(noisy(*settings), tmp_path, platform=platform).exact


def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(DivergenceError, match=r"intrinsic reward is not finite.*from step 96"):
        run(noisy("train.checkpoint_seconds=0", fails_at=3), tmp_path)
    state = load_checkpoint(tmp_path)["trainer"]
    assert state["steps"] == 96
    assert all(weights.isfinite().all() for weights in state["agent"].values())


def test_a_nan_gradient_is_never_applied():
    built = noisy()
    before = weights_digest(built.agent)
    built.agent.actor.bias.register_hook(lambda gradient: gradient * torch.nan)
    with pytest.raises(DivergenceError, match="gradient"):
        trained(built, 1)
    assert weights_digest(built.agent) == before
