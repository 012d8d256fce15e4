"""Acting with an agent whose whole-sequence form carries all that the next step needs."""

from curiosity_bench.contracts import Agent, AgentInput, AgentOutput, AgentState


class SequenceAgent(Agent):
    runs_on_cuda = True

    def step(self, inputs: AgentInput, state: AgentState) -> tuple[AgentOutput, AgentState]:
        sequence = AgentInput(
            {name: channel[None] for name, channel in inputs.observations.items()},
            inputs.previous_actions[None],
            inputs.episode_starts[None],
        )
        output, state = self(sequence, state)
        return AgentOutput(output.logits[0], output.values[0]), state
