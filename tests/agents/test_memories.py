"""What each memory can and cannot recall."""

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from curiosity_bench.nn.linear_attention import read_then_write
from curiosity_bench.nn.lstm import EpisodeLSTM
from tests.agents.sequences import LEARNED, outputs, part, random_inputs, scrambled, steps_moved_by

GOAL = "env.task=image_goal"
TOKEN = f"{GOAL} agent.goal_match=false"  # the goal goes through the frame encoder
VARIANTS = [
    *LEARNED,
    *(f"{agent} {goal}" for agent in LEARNED for goal in (GOAL, TOKEN)),
    "episodic agent.window=1",
    "episodic agent.layers=4 agent.linear_every=2 agent.recency=false",
    f"episodic agent.memory_for=critic {TOKEN}",
    "window agent.context=1",
    f"window agent.context=16 agent.layers=3 {TOKEN}",
    "lstm agent.layers=2 agent.memory_for=actor",
]


@pytest.mark.parametrize("variant", VARIANTS)
def test_steps_pieces_and_the_whole_sequence_agree_across_episode_ends(variant):
    agent = scrambled(*variant.split())
    inputs = random_inputs(24, 3, start_share=0.15, with_goal=GOAL in variant)
    whole = outputs(agent, inputs)
    for pieces in (range(24), [slice(0, 2), slice(2, 11), slice(11, 24)]):
        state = agent.initial_state(3)
        for piece in pieces:
            given, kept = state, {name: tensor.clone() for name, tensor in state.items()}
            form = agent if isinstance(piece, slice) else agent.step
            output, state = form(part(inputs, piece), state)
            torch.testing.assert_close(output, [x[piece] for x in whole], atol=1e-4, rtol=1e-4)
            torch.testing.assert_close(given, kept, atol=0, rtol=0)


@pytest.mark.parametrize("goal", [[], TOKEN.split()], ids=["explore", "goal"])
@pytest.mark.parametrize(
    ("variant", "last_moved"),
    [
        ("reactive", 2),
        ("gru", 11),
        ("lstm", 11),
        ("window agent.context=1", 2),
        ("window agent.context=4", 5),
        ("window agent.context=4 agent.layers=4", 5),
        ("episodic", 11),
        ("episodic agent.linear_read=false", 6),  # two layers, each reaching back two frames
    ],
)
def test_a_frame_matters_from_its_own_step_to_the_end_of_the_memorys_reach(
    variant, last_moved, goal
):
    agent, inputs = scrambled(*variant.split(), *goal), random_inputs(14, 1, with_goal=bool(goal))
    inputs.episode_starts[12] = True
    for head in ("logits", "values"):
        moved = steps_moved_by(agent, inputs, "observation", 2, head)
        assert moved == list(range(2, last_moved + 1))


@pytest.mark.parametrize("agent", ["episodic", "window", "lstm"])
@pytest.mark.parametrize(
    ("side", "remembers", "blind"), [("actor", "logits", "values"), ("critic", "values", "logits")]
)
def test_memory_for_one_head_leaves_the_other_with_the_current_frame(agent, side, remembers, blind):
    agent, inputs = scrambled(agent, f"agent.memory_for={side}"), random_inputs(4, 1)
    assert steps_moved_by(agent, inputs, "observation", 1, remembers) == [1, 2, 3]
    assert steps_moved_by(agent, inputs, "observation", 1, blind) == [1]


@pytest.mark.parametrize("goal", [GOAL, TOKEN])
@pytest.mark.parametrize("agent", LEARNED)
def test_a_goal_matters_throughout_its_own_episode_and_in_no_other(agent, goal):
    agent, inputs = scrambled(agent, *goal.split()), random_inputs(12, 1, with_goal=True)
    inputs.episode_starts[[3, 10]] = True
    assert steps_moved_by(agent, inputs, "goal", slice(3, 10)) == list(range(3, 10))


@pytest.mark.parametrize("goal", [GOAL, TOKEN])
@pytest.mark.parametrize("agent", LEARNED)
def test_a_goal_can_be_hidden(agent, goal):
    agent = scrambled(agent, *goal.split(), "agent.read_goal=false")
    assert not steps_moved_by(agent, random_inputs(3, 1, with_goal=True), "goal", slice(None))


@pytest.mark.parametrize("agent", LEARNED)
def test_only_reactive_ignores_the_previous_action(agent):
    built, inputs = scrambled(agent), random_inputs(3, 1)
    other = inputs._replace(previous_actions=(inputs.previous_actions + 1) % 4)
    is_same = torch.equal(outputs(built, inputs).logits, outputs(built, other).logits)
    assert is_same == (agent == "reactive")


def test_a_window_as_long_as_the_episode_is_episodic_without_its_linear_memory():
    window = scrambled("window", "agent.context=8", *TOKEN.split())
    episodic = scrambled("episodic", "agent.window=8", "agent.linear_read=false", *TOKEN.split())
    assert not episodic.load_state_dict(window.state_dict(), strict=False).unexpected_keys
    inputs = random_inputs(8, 2, start_share=0.2, with_goal=True)
    torch.testing.assert_close(outputs(window, inputs), outputs(episodic, inputs))


def test_step_1000_takes_the_arithmetic_and_the_state_of_step_100():
    agent, inputs = scrambled("episodic"), random_inputs(101, 1)
    state, costs = agent(part(inputs, slice(0, 100)), agent.initial_state(1))[1], []
    for _ in range(10):
        with FlopCounterMode(display=False) as counter:
            _, after = agent.step(part(inputs, 100), state)
        stored = sum(tensor.untyped_storage().nbytes() for tensor in after.values())
        costs.append((counter.get_total_flops(), stored))
        state = agent(part(inputs, slice(1, 101)), state)[1]
    assert costs[0] == costs[-1]
    assert min(costs[0]) > 0


def test_linear_memory_worked_by_hand():
    queries = torch.tensor([[[1.0, 1], [1, 0], [1, 3], [1, 1], [2, 1]]])
    keys = torch.tensor([[[1.0, 0], [0, 1], [1, 1], [1, 2], [1, 0]]])
    values = torch.tensor([[[4.0, 0], [0, 8], [9, 9], [5, 1], [2, 2]]])
    episodes = torch.tensor([[0, 0, 0, 1, 1]])
    reads, memory = read_then_write(queries, keys, values, episodes, torch.zeros(1, 2, 3))
    # Nothing yet; the first value; the first two, weighted 1 to 3; a new episode; its first value.
    expected = torch.tensor([[0.0, 0], [4, 0], [1, 6], [0, 0], [5, 1]])
    torch.testing.assert_close(reads[0], expected)
    assert memory[0].tolist() == [[7, 3, 2], [10, 2, 2]]


def test_the_lstm_matches_torchs_cell():
    ours, cell = EpisodeLSTM(5, 7), torch.nn.LSTMCell(5, 7)
    cell.weight_ih, cell.bias_ih = ours.from_input.weight, ours.from_input.bias
    cell.weight_hh, cell.bias_hh = ours.from_state.weight, torch.nn.Parameter(torch.zeros(28))
    inputs, starts, first = torch.randn(9, 3, 5), torch.rand(9, 3) < 0.2, torch.randn(3, 2, 7)
    state, expected = first.unbind(1), []
    for frame, start in zip(inputs, starts, strict=True):
        state = cell(frame, [half * ~start[:, None] for half in state])
        expected.append(state[0])
    expected = torch.stack(expected), torch.stack(state, 1)
    torch.testing.assert_close(ours(inputs, starts, first), expected)
