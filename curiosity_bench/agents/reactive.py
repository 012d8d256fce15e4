"""`reactive` has no memory at all. MLPs take the place of attention over time."""

from dataclasses import dataclass

from torch import Tensor, nn

from curiosity_bench.agents.goals import GoalInput, Goals
from curiosity_bench.agents.tokens import TokenAgent, TokenSettings
from curiosity_bench.contracts import ANY_ACTIONS, AgentState, Specs
from curiosity_bench.nn.attention import FeedForward
from curiosity_bench.runtime.ranges import Count


@dataclass(frozen=True, kw_only=True)
class ReactiveSettings(TokenSettings):
    """These settings add the number of MLP blocks."""

    layers: Count


class ReactiveAgent(TokenAgent):
    """This agent acts on the current frame and any goal, without even its previous action."""

    action_kinds = ANY_ACTIONS
    replayable = True
    attends_to_goal = False
    sees_previous_action = False  # or it could keep a note there, by repeating an action

    def __init__(self, specs: Specs, settings: ReactiveSettings) -> None:
        super().__init__(specs, settings, "both")
        width = settings.width
        # As many weights as a block with attention has.
        sizes = settings.sizes._replace(hidden=settings.feed_forward + 2 * width)
        self.layers = nn.Sequential(*(FeedForward(sizes) for _ in range(settings.layers)))
        self.goal = GoalInput(width) if self._encodes_goal else None

    def remember(
        self, tokens: Tensor, starts: Tensor, goals: Goals | None, state: AgentState
    ) -> tuple[Tensor, AgentState]:
        """Pass each token through the MLP blocks on its own, and return the state unchanged."""
        return self.layers(self.goal(tokens, goals) if self.goal and goals else tokens), state
