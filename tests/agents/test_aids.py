"""The depth loss, the stall input, normalised frames and the silent goal."""

import math

import pytest
import torch

from curiosity_bench.agents.aids import depth_targets, stalls
from curiosity_bench.contracts import AgentInput, UsageError
from curiosity_bench.evaluation.held_out import play_held_out
from curiosity_bench.experiment.config import compose, parse_overrides
from curiosity_bench.nn.encoders import scaled_pixels
from tests.agents.sequences import LEARNED, outputs, random_inputs, scrambled
from tests.helpers import experiment, trainer_for

SMALL = "reward=none", "env.train_houses=2", "train.rollout_steps=8"


def test_depth_targets_are_means_of_clipped_logs():
    depth = torch.ones(1, 1, 16, 16)
    depth[..., :2, :2] = torch.tensor([[0.0, 100.0], [0.05, 2.0]])  # far, far, near, 2 m
    depth[..., 14:, 12:14] = math.e
    expected = torch.zeros(1, 1, 64)
    expected[..., 0], expected[..., 62] = math.log(8 * 8 * 0.2 * 2) / 4, 1
    torch.testing.assert_close(depth_targets(depth), expected)
    assert depth[0, 0, 0, 0] == 0


def test_a_stall_is_an_equal_frame_within_an_episode():
    frames = torch.tensor([7, 7, 8, 8, 8], dtype=torch.uint8).view(5, 1, 1).repeat(1, 1, 3)
    starts = torch.tensor([False, False, False, True, False])[:, None]
    inputs = AgentInput({"observation": frames}, starts.long(), starts)
    stalled, state = stalls(inputs, {"last_frame": torch.tensor([[7, 7, 6]], dtype=torch.uint8)})
    assert stalled.flatten().tolist() == [0, 1, 0, 0, 1]
    assert state["last_frame"].tolist() == [[8, 8, 8]]


def test_normalised_frames_lose_their_tint():
    frames = torch.randint(100, (2, 8, 8, 3), dtype=torch.uint8)
    tinted = frames + torch.tensor([90, 0, 40], dtype=torch.uint8)
    torch.testing.assert_close(scaled_pixels(tinted, True), scaled_pixels(frames, True))
    assert not scaled_pixels(torch.full_like(frames, 77), True).abs().gt(1e-4).any()


@pytest.mark.parametrize("agent", LEARNED)
def test_the_depth_loss_alone_teaches_the_encoder(agent):
    built = experiment(*SMALL, f"agent={agent}", "train.entropy.start=0", "train.entropy.floor=0")
    encoder = built.agent.encoder if agent == "gru" else built.agent.frames
    first = next(weight for weight in encoder.parameters() if weight.ndim == 4)
    before, trainer = first.clone(), trainer_for(built)
    losses = [trainer.update()[0]["ppo/auxiliary_loss"] for _ in range(2)]
    assert min(losses) > 0 and not torch.equal(first, before)


@pytest.mark.parametrize(
    ("agent", "reads"),
    [
        ("gru", set()),
        ("episodic", set()),
        ("ans_rgb", {"pose"}),
        ("occant_rgb", {"pose"}),
        ("occant_rgbd", {"pose", "depth"}),
    ],
)
@pytest.mark.usefixtures("short_flights")
def test_evaluation_withholds_what_the_agent_only_trains_on(agent, reads, monkeypatch):
    built, given = experiment(f"agent={agent}"), set()
    assert built.agent.trains_on
    step = built.agent.step

    def spy(inputs, state):
        given.update(inputs.observations)
        return step(inputs, state)

    monkeypatch.setattr(built.agent, "step", spy)
    monkeypatch.setattr(built.agent, "auxiliary_targets", None)
    list(play_held_out(built.make_env, built.agent, 1, 0))
    assert given == {"observation", *reads}


def test_an_environment_without_depth_refuses_the_loss():
    with pytest.raises(UsageError, match="depth_loss needs an environment with depth"):
        experiment("env=maze", "reward=none", "agent.depth_loss=0.3")


def test_weights_load_with_or_without_a_depth_head():
    with_head, without = (scrambled("gru", f"agent.depth_loss={x}") for x in (0.3, 0))
    without.load_state_dict(with_head.state_dict())
    inputs = random_inputs(3, 2)
    assert torch.equal(outputs(without, inputs).logits, outputs(with_head, inputs).logits)
    with_head.load_state_dict(without.state_dict())


@pytest.mark.parametrize("matches", [True, False])
@pytest.mark.parametrize("agent", LEARNED)
def test_an_explorer_that_is_given_a_goal_acts_as_before(agent, matches):
    explorer = scrambled(agent)
    seeker = scrambled(agent, "env.task=image_goal", f"agent.goal_match={matches}")
    seeker.load_state_dict(explorer.state_dict())
    inputs = random_inputs(5, 2, with_goal=True)
    torch.testing.assert_close(outputs(seeker, inputs), outputs(explorer, inputs), atol=0, rtol=0)


def test_the_papers_budget_has_none_of_the_recipe():
    config = compose(parse_overrides(["budget=paper", "agent=episodic"]))
    agent, env = config["agent"], config["env"]
    aids = "normalise_frames", "stall_input", "depth_loss", "silent_goal"
    assert not any([*(agent[name] for name in aids), env["mirror"], env["restyle"], env["repaint"]])
    assert not agent["frame"]["convolutions"]


@pytest.mark.parametrize("agent", ["env.frame_size=16", "agent=episodic agent.frame.patches=3"])
def test_sizes_that_the_fine_encoder_does_not_fit_keep_the_coarse_one(agent):
    settings = experiment("reward=none", *agent.split()).config["agent"]
    assert settings.get("frame", settings)["convolutions"] == [[16, 4, 4], [32, 3, 1]]
