"""DEIR (Wan et al., 2023) rewards an observation that is new to the episode, and more so if little
has happened since the one most like it, so that the agent's last action must be the cause."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from curiosity_bench.contracts import ANY_ACTIONS, OBSERVATION, Reward, Rollout, Specs
from curiosity_bench.nn.batch_norm import add_batch_norm, batch_normed, batch_statistics
from curiosity_bench.nn.encoders import Embedder, mlp
from curiosity_bench.nn.gru import EpisodeGRU
from curiosity_bench.rewards.episodic import empty_memory, recall
from curiosity_bench.rewards.learning import mean_of_each, minibatches
from curiosity_bench.rewards.prediction import PredictionSettings, State
from curiosity_bench.rewards.queue import Queue, blank
from curiosity_bench.runtime.ranges import Count

_EPSILON = 1e-6


@dataclass(frozen=True, kw_only=True)
class DeirSettings(PredictionSettings):
    """These settings add the GRU's size, the steps of an episode that are remembered, the size of
    the queue of fake observations, the passes over each rollout, and the kind of normalisation."""

    memory: Count
    capacity: Count
    queue: Count
    epochs: Count
    discriminator_norm: Literal["layer", "batch"] = "layer"


def novelty_ratios(queries: Tensor, entries: Tensor, split: int) -> Tensor:
    """Return ‖e - eᵢ‖² / (‖h - hᵢ‖ + ε), [N, T, E], of `queries` [N, T, D] and `entries` [N, E, D].

    Each is an observation's embedding e, of length `split`, and then the GRU's state h before it.
    """
    # In float64, the quick form of `cdist` leaves too little between equal entries to matter.
    apart, history = (
        torch.cdist(queries[..., part].double(), entries[..., part].double()).float()
        for part in (slice(split), slice(split, None))
    )
    return apart.square_().div_(history.add_(_EPSILON))


class Deir(Reward):
    """The reward is the least of `novelty_ratios` over the episode's earlier observations.

    The networks learn as a discriminator, which tells the real next observation from a fake. Fakes
    are earlier observations whose reward was at least the running mean.
    """

    action_kinds = ANY_ACTIONS
    novelty = "episodic"
    runs_on_cuda = True
    search_space = {"epochs": [1, 2, 4], "discriminator_norm": ["layer", "batch"]}  # noqa: RUF012

    def __init__(self, specs: Specs, seed: int, settings: DeirSettings) -> None:
        super().__init__(specs, seed)
        self._settings, space = settings, specs.channels[OBSERVATION]
        size = settings.encoder.embedding
        embedder = Embedder(space, settings.encoder)
        self.encoder = nn.Sequential(embedder, nn.LayerNorm(size))
        self.gru = EpisodeGRU(size, settings.memory)
        self.discriminator = mlp(2 * settings.memory + specs.codec.size, *settings.predictor, 1)
        if settings.discriminator_norm == "batch":
            add_batch_norm(embedder)
            self.encoder[1], self.discriminator = nn.ReLU(), batch_normed(self.discriminator)
        self.fakes = Queue(settings.queue, observations=blank(space))
        self.usual = self.running_moments(decay=0.9)
        self.adam = self.optimiser(
            self.parameters(), learning_rate=settings.learning_rate, max_gradient_norm=0.5
        )

    def initial_state(self, num_envs: int) -> State:
        """Return an empty episodic memory, and a zero state for the GRU."""
        size, hidden = self._settings.encoder.embedding, self._settings.memory
        return empty_memory(num_envs, size + hidden) | {"hidden": torch.zeros(num_envs, hidden)}

    def score(self, rollout: Rollout, state: State) -> tuple[Tensor, State]:
        """Return the rewards [T, N], and the next memory and GRU state."""
        self.eval()  # or batch norm would let one step's reward depend on other steps
        before = self.encoder(rollout.observations[OBSERVATION])
        after = self.encoder(rollout.next_observations[OBSERVATION])
        hidden = self.gru(before, rollout.episode_starts, state["hidden"])
        ratios, memory = recall(
            state,
            torch.cat([before, torch.zeros_like(hidden)], -1),
            torch.cat([after, hidden], -1),
            rollout.episode_starts,
            self._settings.capacity,
            lambda queries, entries: novelty_ratios(queries, entries, before.shape[-1]),
        )
        # A caller's first rollout may begin within an episode, with nothing to compare.
        rewards = ratios.amin(-1).nan_to_num(posinf=0.0)
        return rewards, {name: x.detach() for name, x in (memory | {"hidden": hidden[-1]}).items()}

    def update(self, rollout: Rollout, state: State) -> dict[str, float]:
        """Add the rollout's novel observations to the fakes, and train the discriminator."""
        with torch.no_grad():
            rewards = self.score(rollout, state)[0].flatten()
        is_novel = rewards >= self.usual.mean  # which starts at 0, so the queue is never empty
        self.usual.update(rewards)
        self.fakes.add(is_novel, observations=rollout.next_observations[OBSERVATION].flatten(0, 1))
        logs = []
        with batch_statistics(self):
            for _ in range(self._settings.epochs):
                for envs, part in minibatches(rollout, self._settings.minibatches):
                    logs.append(self._judged(part, state["hidden"][envs]))
                    self.adam.step(logs[-1]["discriminator_loss"])
        return mean_of_each(logs)

    def _judged(self, rollout: Rollout, first_hidden: Tensor) -> dict[str, Tensor]:
        """Return the discriminator's cross-entropy and accuracy, with the classes balanced."""
        real = rollout.next_observations[OBSERVATION].flatten(0, 1)  # [B, ...]
        (fake,) = self.fakes.draw(len(real))
        is_fake = (fake != real).flatten(1).any(1).float()  # a draw may equal the real one
        # All in one batch, so that batch norm treats them alike and never meets a batch of one.
        codes = self.encoder(
            torch.cat([rollout.observations[OBSERVATION].flatten(0, 1), real, fake])
        )
        before = codes[: len(real)].unflatten(0, rollout.episode_starts.shape)
        hidden = self.gru(before, rollout.episode_starts, first_hidden).flatten(0, 1).repeat(2, 1)
        goes_on = torch.zeros(1, len(hidden), dtype=torch.bool)
        after = self.gru(codes[None, len(real) :], goes_on, hidden)[0]
        actions = self.specs.codec.encode(rollout.actions).flatten(0, 1).repeat(2, 1)
        of_real, of_fake = self.discriminator(torch.cat([hidden, after, actions], -1)).view(2, -1)

        def balanced(if_real: Tensor, if_fake: Tensor) -> Tensor:
            return (if_real.mean() + (if_fake * is_fake).sum() / is_fake.sum().clamp(min=1)) / 2

        return {
            "discriminator_loss": balanced(*map(functional.softplus, (-of_real, of_fake))),
            "accuracy": balanced((of_real > 0).float(), (of_fake < 0).float()),
        }
