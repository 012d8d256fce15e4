"""The input that says where in the frame the goal's colours are."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from curiosity_bench.agents.goal_match import GoalMatch, colour_matches
from curiosity_bench.contracts import AgentInput, Specs, UsageError
from curiosity_bench.experiment.config import compose, parse_overrides
from tests.agents.sequences import LEARNED, outputs, random_inputs, scrambled

RED, GREEN, BLUE = torch.eye(3).mul(255).byte()


def picture(*columns):
    return torch.stack(columns).expand(2, -1, -1)


def test_matches_worked_by_hand():
    frame = picture(RED, RED, RED, GREEN, RED, BLUE, BLUE, BLUE)
    goals = picture(*[RED] * 6, GREEN, GREEN), picture(*[BLUE] * 8)
    channels = {"observation": torch.stack([frame] * 2), "goal": torch.stack(goals)}
    starts = torch.ones(2, 1, dtype=torch.bool)
    inputs = AgentInput({name: x[:, None] for name, x in channels.items()}, starts.long(), starts)
    # Half red and half green, against three quarters and a quarter: (√(3/8) + √(1/8))².
    expected = torch.tensor([[3 / 4, (2 + 3**0.5) / 4, 3 / 8, 0], [0, 0, 1 / 2, 1]])
    torch.testing.assert_close(colour_matches(inputs)[:, 0], expected)


@pytest.mark.parametrize("agent", LEARNED)
@pytest.mark.parametrize("matches", [True, False])
def test_with_it_a_goal_counts_only_for_its_colours(agent, matches):
    built = scrambled(agent, "env.task=image_goal", f"agent.goal_match={matches}")
    inputs = random_inputs(3, 2, with_goal=True)
    goals = inputs.observations["goal"]

    def logits(goal):
        channels = inputs.observations | {"goal": goal}
        return outputs(built, inputs._replace(observations=channels)).logits

    assert torch.equal(logits(goals), logits(goals.flip(2))) == matches
    assert not torch.equal(logits(goals), logits(goals // 2))


@pytest.mark.parametrize(
    ("settings", "is_on"),
    [
        ("env.task=image_goal", True),
        ("env.task=image_goal agent=episodic budget=long", True),
        ("env.task=image_goal budget=paper", False),
        ("env.task=apples", False),
        ("env=maze", False),
    ],
)
def test_it_is_on_only_for_the_drones_image_goals(settings, is_on):
    assert compose(parse_overrides(settings.split()))["agent"]["goal_match"] == is_on


def test_it_refuses_pictures_that_are_not_rgb():
    grey = spaces.Box(0, 255, (8, 8, 1), np.uint8)
    specs = Specs(channels={"observation": grey, "goal": grey}, actions=("left", "right"))
    with pytest.raises(UsageError, match="needs frames and goals in RGB"):
        GoalMatch(specs, 4)
