"""The peers' networks and their view of MiniGrid, as modules for our trainer."""

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from curiosity_bench.agents.sequence import SequenceAgent
from curiosity_bench.contracts import OBSERVATION, STREAMS, AgentOutput, Environment, Specs
from curiosity_bench.envs.minigrid import MiniGridSettings, MiniGridTasks
from curiosity_bench.nn.encoders import Embedder, EmbedderSettings, mlp
from curiosity_bench.nn.lstm import EpisodeLSTM

# Our 20 one-hot layers to MiniGrid's type, colour and state.
_CODES = np.zeros((20, 3), np.float32)
_CODES[:11, 0], _CODES[11:17, 1], _CODES[17:, 2] = range(11), range(6), range(3)
_VIEW, _LSTM = 7 * 7 * 3, 256


def _coded(frame):
    layers = frame[OBSERVATION]
    return {OBSERVATION: (layers.reshape(-1, 20) @ _CODES).reshape(*layers.shape[:-3], _VIEW)}


class DoorKey(Environment):
    """`env=minigrid`, with its view turned back into 147 numbers."""

    metrics = MiniGridTasks.metrics

    def __init__(self, num_envs: int) -> None:
        settings = MiniGridSettings(id="MiniGrid-DoorKey-8x8-v0", noise="none")
        self._env = MiniGridTasks(num_envs, settings)
        channels = {OBSERVATION: spaces.Box(0, 10, (_VIEW,), np.float32)}
        super().__init__(num_envs, Specs(channels=channels, actions=self._env.specs.actions))

    def reset(self, **options):
        frames, info = self._env.reset(**options)
        return _coded(frames), info

    def step(self, actions):
        frames, *outcome, info = self._env.step(actions)
        if info:
            info["final_obs"] = [last and _coded(last) for last in info["final_obs"]]
        return _coded(frames), *outcome, info

    def state_dict(self):
        return self._env.state_dict()

    def load_state_dict(self, state):
        self._env.load_state_dict(state)


def _tower(inputs: int, outputs: int) -> nn.Sequential:
    hidden = nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


class Towers(SequenceAgent):
    """Stable-Baselines3's default: an actor and a critic of 64 and 64 units each."""

    def __init__(self, specs: Specs) -> None:
        super().__init__(specs)
        self.actor, self.critic = _tower(_VIEW, len(specs.actions)), _tower(_VIEW, len(STREAMS))

    def forward(self, inputs, state):
        view = inputs.observations[OBSERVATION]
        return AgentOutput(self.actor(view), self.critic(view)), state


class Recurrent(SequenceAgent):
    """sb3-contrib's default: the same towers, each after an LSTM of its own."""

    def __init__(self, specs: Specs) -> None:
        super().__init__(specs)
        self.memories = nn.ModuleDict(
            {name: EpisodeLSTM(_VIEW, _LSTM) for name in ("actor", "critic")}
        )
        self.actor, self.critic = _tower(_LSTM, len(specs.actions)), _tower(_LSTM, len(STREAMS))

    def initial_state(self, num_envs):
        return {name: torch.zeros(num_envs, 2, _LSTM) for name in self.memories}

    def forward(self, inputs, state):
        recalled, after = {}, {}
        for name, memory in self.memories.items():
            given = inputs.observations[OBSERVATION], inputs.episode_starts, state[name]
            recalled[name], after[name] = memory(*given)
        return AgentOutput(self.actor(recalled["actor"]), self.critic(recalled["critic"])), after


class Atari(SequenceAgent):
    """The layer sizes of CleanRL's RND agent: 1.41M weights."""

    def __init__(self, specs: Specs) -> None:
        super().__init__(specs)
        convolutions = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]
        sizes = EmbedderSettings(convolutions=convolutions, hidden=[256], embedding=448)
        self.encoder = Embedder(specs.channels[OBSERVATION], sizes)
        self.actor, self.extra = mlp(448, 448, len(specs.actions)), nn.Linear(448, 448)
        self.critic = nn.Linear(448, len(STREAMS))

    def forward(self, inputs, state):
        features = self.encoder(inputs.observations[OBSERVATION]).relu()
        values = self.critic(features + self.extra(features).relu())
        return AgentOutput(self.actor(features), values), state
