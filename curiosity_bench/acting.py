"""An agent stepping through an environment. Training and evaluation both go through this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from curiosity_bench.contracts import STREAMS, Agent, AgentInput, AgentState, Environment, Rollout
from curiosity_bench.errors import DivergenceError
from curiosity_bench.parallel import single_torch_thread

Channels = dict[str, Tensor]


@dataclass(frozen=True)
class Experience:
    rollout: Rollout  # with the reward's channels
    inputs: AgentInput  # with the agent's
    memory: AgentState  # before the first step
    task_rewards: Tensor  # [T, N]
    behaviour_log_probs: Tensor  # [T, N]
    values: Tensor  # [T + 1, N, streams]
    truncation_values: Tensor  # [T, N, streams]: of the last observation, where truncated
    episodes: list[tuple[int, dict[str, float]]]  # environment and metrics, as each ended


class _Transition(NamedTuple):
    previous_actions: Tensor
    episode_starts: Tensor
    actions: Tensor
    behaviour_log_probs: Tensor
    values: Tensor
    truncation_values: Tensor
    task_rewards: Tensor
    terminated: Tensor
    truncated: Tensor


def mixture(logits: Tensor, uniform_mix: float) -> Tensor:
    """Eq. 10: μ = (1 - β) π + β / |A|."""
    return (1 - uniform_mix) * logits.softmax(-1) + uniform_mix / logits.shape[-1]


def sample(probabilities: Tensor, draws: Tensor) -> Tensor:
    """Actions [N] from probabilities [N, actions] and uniform draws [N] in [0, 1)."""
    cumulative = probabilities.double().cumsum(-1)
    return (cumulative <= draws[:, None] * cumulative[:, -1:]).sum(-1)


def _only(channels: Mapping[str, Tensor], names: Iterable[str]) -> Channels:
    return {name: channels[name] for name in names}


def _stack(steps: Sequence[Channels], names: Iterable[str]) -> Channels:
    return {name: torch.stack([step[name] for step in steps]) for name in names}


class Actor:
    """Hands the agent and the reward only the channels that each may read. Without `bootstrap`,
    the values of last observations, which only learning needs, are left at zero."""

    def __init__(
        self,
        env: Environment,
        agent: Agent,
        reward_needs: Iterable[str],
        first_observations: Mapping[str, np.ndarray],
        bootstrap: bool = True,
    ) -> None:
        self._env, self._agent, self._bootstrap = env, agent, bootstrap
        self._agent_channels = env.specs.readable(agent.needs)
        self._reward_channels = env.specs.readable(reward_needs)
        self._no_action = len(env.specs.actions)
        self._see(self._to_tensors(first_observations))
        self._previous_actions = torch.full((env.num_envs,), self._no_action)
        self._episode_starts = torch.ones(env.num_envs, dtype=torch.bool)
        self._memory = agent.initial_state(env.num_envs)

    @torch.no_grad()
    def collect(self, draws: Tensor, uniform_mix: float = 0.0) -> Experience:
        """Take a step for each row of the uniform `draws` [T, N], which pick the actions."""
        memory = self._memory
        episodes: list[tuple[int, dict[str, float]]] = []
        with single_torch_thread():
            perceived, before, after, transitions = zip(
                *(self._step(row, uniform_mix, episodes) for row in draws), strict=True
            )
            last_values = self._values(
                self._perceived, self._previous_actions, self._episode_starts
            )
        steps = _Transition(*map(torch.stack, zip(*transitions, strict=True)))
        return Experience(
            Rollout(
                observations=_stack(before, self._reward_channels),
                actions=steps.actions,
                next_observations=_stack(after, self._reward_channels),
                episode_starts=steps.episode_starts,
                terminated=steps.terminated,
                truncated=steps.truncated,
            ),
            AgentInput(
                _stack(perceived, self._perceived), steps.previous_actions, steps.episode_starts
            ),
            memory,
            steps.task_rewards,
            steps.behaviour_log_probs,
            torch.cat([steps.values, last_values[None]]),
            steps.truncation_values,
            episodes,
        )

    def _step(
        self, draws: Tensor, uniform_mix: float, episodes: list[tuple[int, dict[str, float]]]
    ) -> tuple[Channels, Channels, Channels, _Transition]:
        before, perceived = self._observations, self._perceived
        previous, starts = self._previous_actions, self._episode_starts
        inputs = AgentInput(perceived, previous, starts)
        output, self._memory = self._agent.step(inputs, self._memory)
        probabilities = mixture(output.logits, uniform_mix)
        if not probabilities.isfinite().all():
            raise DivergenceError("the policy's probabilities are not finite")
        actions = sample(probabilities, draws)
        observations, rewards, *ends, info = self._env.step(actions.numpy())
        terminated, truncated = map(torch.tensor, ends)
        ended = terminated | truncated

        after = self._to_tensors(observations)
        self._see(after)
        if ended.any():
            after = self._to_tensors(observations)
            final_info = info.get("final_info", {})
            for index in ended.nonzero()[:, 0].tolist():
                for name, channel in after.items():
                    channel.numpy()[index] = info["final_obs"][index][name]
                names = [n for n in final_info if n[0] != "_" and final_info[f"_{n}"][index]]
                episodes.append((index, {name: float(final_info[name][index]) for name in names}))
        truncation_values = torch.zeros_like(output.values)
        if truncated.any():
            last = self._perceive({name: channel[truncated] for name, channel in after.items()})
            last = {n: x.index_put((truncated,), last[n]) for n, x in self._perceived.items()}
            truncation_values = self._values(last, actions, torch.zeros_like(ended))
        self._previous_actions = actions.masked_fill(ended, self._no_action)
        self._episode_starts = ended
        transition = _Transition(
            previous,
            starts,
            actions,
            probabilities.gather(-1, actions[:, None])[:, 0].log(),
            output.values,
            truncation_values,
            torch.tensor(rewards, dtype=torch.float32),
            terminated,
            truncated,
        )
        return perceived, before, after, transition

    def _see(self, observations: Channels) -> None:
        self._observations, self._perceived = observations, self._perceive(observations)

    @torch.no_grad()
    def _perceive(self, observations: Channels) -> Channels:
        with single_torch_thread():  # also outside `collect`, so that a resume rounds alike
            return dict(self._agent.perceive(_only(observations, self._agent_channels)))

    def _values(self, perceived: Channels, previous_actions: Tensor, starts: Tensor) -> Tensor:
        """Read without advancing the memory."""
        if not self._bootstrap:
            return torch.zeros(len(starts), len(STREAMS))
        inputs = AgentInput(perceived, previous_actions, starts)
        return self._agent.step(inputs, self._memory)[0].values

    def _to_tensors(self, observations: Mapping[str, np.ndarray]) -> Channels:
        """Copies, since an environment may reuse its arrays."""
        names = dict.fromkeys((*self._agent_channels, *self._reward_channels))
        return {name: torch.from_numpy(observations[name].copy()) for name in names}

    def state_dict(self) -> dict[str, Any]:
        return {
            "observations": self._observations,
            "previous_actions": self._previous_actions,
            "episode_starts": self._episode_starts,
            "memory": self._memory,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._see(state["observations"])
        self._memory = state["memory"]
        self._previous_actions = state["previous_actions"]
        self._episode_starts = state["episode_starts"]
