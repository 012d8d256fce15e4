"""Agents with random weights, and random sequences to show them."""

import torch

from curiosity_bench.contracts import AgentInput
from tests.helpers import experiment

LEARNED = ["reactive", "gru", "lstm", "window", "episodic"]
SHORT = {"episodic": "agent.window=3", "window": "agent.context=3"}


def scrambled(agent, *overrides):
    """Branches and heads start at zero, which would hide nearly any fault."""
    short = SHORT.get(agent, "").split()
    built = experiment("reward=none", f"agent={agent}", *short, *overrides).agent
    for parameter in built.parameters():
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.1)
    torch.nn.init.normal_(built.actor.weight, std=0.3)
    return built.requires_grad_(False)


def random_inputs(steps, envs, start_share=0.0, with_goal=False):
    starts = torch.rand(steps, envs) < start_share
    starts[0] = True
    frames, goals = torch.randint(256, (2, steps, envs, 32, 32, 3), dtype=torch.uint8)
    observations = {"observation": frames}
    if with_goal:
        observations["goal"] = goals[starts.cumsum(0) - 1, torch.arange(envs)]
    return AgentInput(observations, torch.randint(4, (steps, envs)).masked_fill(starts, 4), starts)


def part(inputs, index):
    observations = {name: channel[index] for name, channel in inputs.observations.items()}
    return AgentInput(observations, inputs.previous_actions[index], inputs.episode_starts[index])


def outputs(agent, inputs):
    return agent(inputs, agent.initial_state(inputs.episode_starts.shape[1]))[0]


def steps_moved_by(agent, inputs, channel, when, head="logits"):
    """The steps whose output changes when the images of `channel` at `when` are inverted."""
    changed = inputs.observations[channel].clone()
    changed[when] = 255 - changed[when]
    other = inputs._replace(observations=inputs.observations | {channel: changed})
    before, after = (getattr(outputs(agent, each), head) for each in (inputs, other))
    return (before != after).flatten(1).any(1).nonzero()[:, 0].tolist()
