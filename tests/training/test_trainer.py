import copy
import csv
import math
import threading

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from curiosity_bench.contracts import Agent, AgentOutput, Reward
from curiosity_bench.errors import DivergenceError
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.results import weights_digest
from curiosity_bench.runs.checkpoints import load_checkpoint
from curiosity_bench.training.advantages import standardised
from curiosity_bench.training.anchor import sampled_kl
from curiosity_bench.training.ppo import PPO
from curiosity_bench.training.session import train
from tests.helpers import collect, experiment, toy_config, trainer_for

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


class Favouring(Reward):
    def __init__(self, specs, seed, action):
        super().__init__(specs, seed)
        self.action = action

    def score(self, rollout, state):
        return (rollout.actions == self.action).float(), state


@pytest.mark.parametrize(
    ("action", "scaling"), [("a", "none"), ("b", "none"), ("b", "centred"), ("a", "return")]
)
def test_it_learns_the_action_that_only_the_intrinsic_reward_favours(action, scaling):
    reward = {"_target_": f"{__name__}.Favouring", "name": "favouring", "action": "ab".find(action)}
    config = toy_config(*FAST, reward=reward | {"stream": {"scaling": scaling}}, blind=True)
    assert trained(Experiment(config), 25)[f"action/{action}"] > 0.9


class Knowing(Agent):
    """Its values are fixed: 10 × the step + the episode, and twice that in the second stream."""

    def __init__(self, specs):
        super().__init__(specs)
        self.logits = torch.nn.Parameter(torch.zeros(2))

    def step(self, inputs, state):
        value = inputs.observations["observation"] @ torch.tensor([[10.0, 20], [1, 2]])
        return AgentOutput(self.logits.expand_as(value), value), state


@pytest.mark.parametrize(
    ("terminates", "episodic", "expected"),
    [(False, True, [11, 20]), (True, True, [1, 0]), (False, False, [11, 1])],
)
def test_a_time_limit_bootstraps_from_the_true_last_frame(
    terminates, episodic, expected, monkeypatch
):
    """Episode 0 ends in the frame of step 2, worth (20, 40). The next one's first is worth (1, 2).
    The last step has a task reward of 1 and no intrinsic one. γ is 1/2 and λ is 0."""
    halved = "train.extrinsic_discount=0.5", "train.intrinsic_discount=0.5", "train.gae_lambda=0"
    config = toy_config(*FAST, *halved, length=2, terminates=terminates)
    config["agent"] = {"_target_": f"{__name__}.Knowing", "name": "knowing"}
    config["reward"]["stream"] = {"episodic": episodic}
    batches = []
    monkeypatch.setattr(PPO, "update", lambda _, batch, steps: batches.append(batch) or {})
    trained(Experiment(config), 1)
    assert batches[0].returns[1, 0].tolist() == expected


@pytest.mark.parametrize(("anneals", "shares"), [(True, [1, 0.75, 0.5, 0.25]), (False, [1] * 4)])
def test_the_learning_rate_anneals(anneals, shares):
    """Under a constant gradient, Adam moves a weight by just the learning rate."""
    one_step = "train.epochs=1", "train.minibatches=1", "train.max_gradient_norm=1e9"
    built = noisy(*one_step, "train.steps=128", f"train.anneal_learning_rate={anneals}")
    weight, trainer = built.agent.actor.bias, trainer_for(built)
    weight.register_hook(torch.ones_like)
    moves = []
    for _ in shares:
        before = weight[0].item()
        trainer.update()
        moves.append(before - weight[0].item())
    assert moves == pytest.approx([0.01 * share for share in shares], rel=1e-3)


def test_a_critic_that_has_learned_explains_the_returns():
    """Episodes terminate, and each step is rewarded, so the frame tells the return."""
    settings = "train.envs=1", "train.minibatches=1", "train.steps=2000", "train.gae_lambda=1"
    config = toy_config(*TASK_ONLY, *FAST, *settings, length=4, terminates=True)
    trainer = trainer_for(Experiment(config))
    rows = [trainer.update()[0] for _ in range(80)]
    assert rows[0]["ppo/explained_variance"] == pytest.approx(0, abs=1e-6)
    assert rows[-1]["ppo/explained_variance"] > 0.5
    assert all(row["ppo/approx_kl"] >= 0 for row in rows)


def test_weight_zero_gives_the_policy_of_no_reward():
    def policy(*overrides):
        built = experiment("train.rollout_steps=8", "env.train_houses=2", *overrides)
        trained(built, 2)
        return weights_digest(built.agent)

    control = policy("reward=none")
    assert policy("reward=3dgs", "train.intrinsic_weight=0") == control
    assert policy("reward=3dgs") != control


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
    assert record.stretches == expected.stretches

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
        monkeypatch.setattr(type(noisy().sample_env), "state_dict", lambda self: None)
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


def test_only_the_critic_learns_while_it_warms_up():
    built = Experiment(toy_config(*TASK_ONLY, *FAST, "train.weight_decay=0.1", paying=1))
    steps = built.settings.train.steps_per_update
    warming = Experiment(built.config | {"train": built.config["train"] | {"critic_warmup": steps}})
    trainer, agent = trainer_for(warming), warming.agent

    def changed_by_an_update():
        before = {name: weight.clone() for name, weight in agent.named_parameters()}
        trainer.update()
        changed = (name for name, x in agent.named_parameters() if not x.equal(before[name]))
        return {name.partition(".")[0] for name in changed}

    assert changed_by_an_update() == {"critic"}
    assert changed_by_an_update() == {"encoder", "memory", "actor", "critic"}


def test_the_sampled_kl_is_the_true_one_when_samples_are_in_proportion():
    p, q = torch.tensor([0.75, 0.25]), torch.tensor([0.5, 0.5])
    by_hand = 0.75 * math.log(1.5) + 0.25 * math.log(0.5)
    assert sampled_kl((q / p).log()[[0, 0, 0, 1]]).item() == pytest.approx(by_hand)


def test_an_anchor_needs_no_copy_of_the_agent():
    built = Experiment(toy_config("train.anchor_weight=1"))
    built.agent.lock = threading.Lock()
    assert "ppo/anchor_kl" in trainer_for(built).update()[0]


def test_raw_advantages_keep_their_size():
    advantages = torch.tensor([[1.0, 10], [3, 30]])
    assert standardised(advantages, "none").tolist() == [[1, 10], [3, 30]]
    assert standardised(advantages, "sequence").tolist() == [[-1, -1], [1, 1]]
    assert standardised(advantages, "rollout")[0, 0] == pytest.approx(-10 / 131.5**0.5)


def test_an_anchor_holds_the_policy_near_its_start_and_is_saved():
    def anchored(weight):
        settings = *TASK_ONLY, *FAST, f"train.anchor_weight={weight}"
        return trainer_for(Experiment(toy_config(*settings, paying=1)))

    def drift(trainer):
        return [trainer.update()[0]["ppo/anchor_kl"] for _ in range(8)][-1]

    held = anchored(10)
    assert drift(held) < drift(anchored(1e-6)) / 10
    restored = anchored(10)
    for weight in restored._anchor.buffers():
        weight.zero_()
    restored.load_state_dict(copy.deepcopy(held.state_dict()))
    assert restored.update()[0] == held.update()[0]
