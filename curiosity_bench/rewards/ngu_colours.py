"""Our filtered Never Give Up, which in RGB frames also pays for colours new to the episode."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from curiosity_bench.contracts import OBSERVATION, Rollout, Specs
from curiosity_bench.nn.colours import colour_codes, is_rgb
from curiosity_bench.rewards.new_colours import new_colour_shares, no_colours
from curiosity_bench.rewards.ngu_filtered import NguFiltered, NguFilteredSettings
from curiosity_bench.rewards.prediction import State
from curiosity_bench.rewards.pseudocounts import pseudo_count_bonus
from curiosity_bench.runtime.ranges import NonNegative


@dataclass(frozen=True, kw_only=True)
class NguColoursSettings(NguFilteredSettings):
    """These settings add the colour bonus's weight, and its steps of red, of green and of blue."""

    colour_weight: NonNegative
    colour_levels: Annotated[int, Field(ge=2, le=64)]


class NguColours(NguFiltered):
    """The reward is that of `ngu_filtered`, plus `colour_weight` × the root of the share of pixels
    with a new colour. The weight's unit is NGU's bonus for a view whose neighbours are all at the
    usual distance. An observation that is no RGB frame gets no colour bonus."""

    search_space = NguFiltered.search_space | {"colour_weight": (10.0, 1000.0)}

    def __init__(self, specs: Specs, seed: int, settings: NguColoursSettings) -> None:
        super().__init__(specs, seed, settings)
        self._is_rgb = is_rgb(specs.channels[OBSERVATION], specs.stacked_frames)
        self._levels = settings.colour_levels
        unit = pseudo_count_bonus(torch.ones(settings.neighbours), settings.kernel).item()
        self._weight = settings.colour_weight * unit

    def initial_state(self, num_envs: int) -> State:
        """Return NGU's empty memory and, for RGB frames, an empty record of colours."""
        colours = {"colours": no_colours(num_envs, self._levels)} if self._is_rgb else {}
        return super().initial_state(num_envs) | colours

    def score(self, rollout: Rollout, state: State) -> tuple[Tensor, State]:
        """Return the rewards [T, N] and the next memory."""
        rewards, memory = super().score(rollout, state)
        if not self._is_rgb:
            return rewards, memory
        before, after = (
            colour_codes(x[OBSERVATION][..., -3:], self._levels)
            for x in (rollout.observations, rollout.next_observations)
        )
        shares, seen = new_colour_shares(state["colours"], before, after, rollout.episode_starts)
        return rewards + self._weight * shares.sqrt(), memory | {"colours": seen}
