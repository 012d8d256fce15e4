import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from curiosity_bench.contracts import UsageError
from curiosity_bench.envs.maze.art import parse_maze
from curiosity_bench.envs.maze.layouts import LAYOUTS
from curiosity_bench.envs.maze.rules import ACTIONS
from tests.helpers import make

ROOM = """\
#########
#S1.HHH2#
#cV###.##
#cV.3.4.#
#########
"""
STAY, UP, RIGHT, DOWN, LEFT = range(5)
WALLS, BLOCKS, COINS, STATIC = range(4)


@pytest.fixture
def maze(tmp_path):
    def build(settings="", art=ROOM, num_envs=1):
        path = tmp_path / "my map, (é).txt"
        path.write_bytes(art.encode() if isinstance(art, str) else art)
        env = make(f"env=maze {settings}", f"env.map={path}", num_envs=num_envs)
        env.first = env.reset(seed=0, options={"held_out": range(num_envs)})[0]
        return env

    return build


def walk(env, actions):
    return [env.step(np.full(env.num_envs, action)) for action in actions]


def views(env, actions):
    """[T, N, 5, 5, layers]."""
    return np.array([step[0]["observation"] for step in walk(env, actions)])


def test_the_view_worked_by_hand(maze):
    view = views(maze(), [RIGHT])[0, 0]
    assert (view[..., WALLS] + 0.5).tolist() == [
        [1, 1, 1, 1, 1],
        [1, 1, 1, 1, 1],
        [1, 0, 0, 0, 0],
        [1, 0, 0, 1, 1],
        [1, 0, 0, 0, 0],
    ]
    assert np.argwhere(view[..., COINS]).tolist() == [[3, 1], [4, 1]]
    assert np.argwhere(view[..., BLOCKS]).tolist() == [[4, 2]]  # the H block has just left the view
    assert not view[..., STATIC].any()


def test_walls_stop_the_agent_and_trackers_and_coins_count_once(maze):
    route = [UP, DOWN, UP, DOWN, DOWN, RIGHT, RIGHT, RIGHT, RIGHT, LEFT]
    steps = walk(maze("env.episode_steps=10"), route)
    assert [step[1][0] for step in steps] == [0, 1, 0, 0, 1, 0, 0, 0, 0, 0]
    assert [step[3][0] for step in steps] == [False] * 9 + [True]
    frames, _, terminated, _, info = steps[-1]
    assert not terminated[0]
    assert (info["final_obs"][0]["cell"].tolist(), frames["cell"].tolist()) == ([3, 4], [[1, 1]])
    scores = {name: info["final_info"][name][0] for name in ("trackers", "cells_visited", "coins")}
    assert scores == {"trackers": 1, "cells_visited": 7, "coins": 2}


def block_places(env, steps):
    """[T, N]: where the H block is on its track, seen from the track's middle."""
    walk(env, [RIGHT] * 4)
    return views(env, [UP] * steps)[:, :, 2, 1:4, BLOCKS].argmax(-1)


def test_blocks_bounce(maze):
    assert block_places(maze(), 8)[:, 0].tolist() == [1, 2, 1, 0, 1, 2, 1, 0]


@pytest.mark.parametrize("strength", [1, 0.3])
def test_brownian_blocks_step_at_random_as_often_as_the_strength_says(maze, strength):
    env = maze(f"env.noise=brownian env.noise_strength={strength}", num_envs=32)
    places = block_places(env, 300)
    shifts = np.diff(places, axis=0)
    assert abs(shifts).max() == 1
    assert (shifts[places[:-1] == 1] == 0).mean() == pytest.approx(strength / 3, abs=0.03)
    assert (shifts[places[:-1] == 0] == 0).mean() == pytest.approx(2 * strength / 3, abs=0.03)


@pytest.mark.parametrize(
    ("settings", "after_stay", "after_move"),
    [
        ("env.noise=pixel", 0.25, 0.25),
        ("env.noise=pixel env.noise_strength=0.7", 0.7, 0.7),
        ("env.noise=on_demand", 1, 0),
        ("env.noise=on_demand env.noise_strength=0.5", 0.5, 0),
        ("env.noise=brownian", 0, 0),
    ],
)
def test_static_is_fair_bits_shown_when_it_should_be(maze, settings, after_stay, after_move):
    static = views(maze(settings, num_envs=32), [STAY, UP] * 40)[..., STATIC]
    shown = static.any((2, 3))
    assert [shown[::2].mean(), shown[1::2].mean()] == pytest.approx(
        [after_stay, after_move], abs=0.04
    )
    assert static.sum() == pytest.approx(12.5 * shown.sum(), rel=0.03)


@pytest.mark.parametrize("noise", ["brownian", "pixel", "on_demand"])
def test_noise_changes_no_path_coin_or_metric(noise):
    def trace(kind):
        env = make(f"env=maze env.noise={kind}", num_envs=4)
        env.reset(seed=0)
        steps = [env.step(row) for row in np.random.default_rng(0).integers(5, size=(130, 4))]
        trackers = [step[4]["final_info"]["trackers"].tolist() for step in steps[63::64]]
        return [step[0]["cell"].tolist() for step in steps], env._now.coins.tolist(), trackers

    assert trace(noise) == trace("none")


def test_shortened_first_episodes_are_not_scored():
    env = make("env=maze env.episode_steps=8", num_envs=4)
    env.reset(seed=0)
    steps = walk(env, [STAY] * 10)
    assert [np.flatnonzero(step[3]).tolist() for step in steps[1::2]] == [[3], [2], [1], [0], [3]]
    assert ["trackers" in step[4]["final_info"] for step in steps[1::2]] == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("layout", "distances", "steps"),
    [
        ("small", [6, 15, 20, 26], 64),
        ("large", [17, 34, 50, 57], 500),
        ("tuning", [6, 15, 20, 27], 64),
        ("twisted", [5, 9, 13, 17], 64),
    ],
)
def test_the_built_in_layouts_are_as_documented(layout, distances, steps):
    drawn = parse_maze(LAYOUTS[layout], layout)
    cells = np.argwhere(~drawn.walls)
    lengths = shortest_path(abs(cells[:, None] - cells).sum(-1) == 1, unweighted=True)
    start, *trackers = map(cells.tolist().index, [drawn.start.tolist(), *drawn.trackers.tolist()])
    assert lengths[start, trackers].tolist() == distances
    env = make(f"env=maze env.layout={layout}")
    env.reset(seed=0)
    assert [step[3][0] for step in walk(env, [STAY] * steps)].index(True) == steps - 1


def test_twisted_floor_turns_the_moves_and_shows_nothing_new():
    env = make("env=maze env.layout=twisted")
    env.reset(seed=0)
    route = ["right"] * 6 + ["up"] * 3 + ["right"] + ["left"] * 3 + ["right"] + ["down"] * 3
    steps = walk(env, map(ACTIONS.index, route))
    assert [step[0]["cell"][0, 1] for step in steps] == list(range(4, 21))
    seen = [step[0]["observation"].tobytes() for step in steps]
    assert set(seen[4:]) <= set(seen[:4])


@pytest.mark.parametrize(
    "saved",
    [
        ROOM.replace("\n", "\r\n"),
        ROOM.replace("\n", "\r"),
        ROOM.replace("\n", " \t\n") + "\n  \n",
        "\n\n" + ROOM.rstrip(),
        ROOM.replace(".", " "),
        ROOM.encode("utf-8-sig"),
    ],
)
def test_a_map_is_the_same_however_it_was_saved(maze, saved):
    clean, other = maze(), maze(art=saved)
    assert other.provenance() == clean.provenance() != maze(art=ROOM.replace("c", ".")).provenance()
    assert np.array_equal(views(other, [RIGHT, DOWN] * 3), views(clean, [RIGHT, DOWN] * 3))


@pytest.mark.parametrize(
    ("art", "message"),
    [
        (ROOM.replace("3", "x"), "line 4, column 5: 'x' is not one of"),
        ("\r\n" + ROOM.replace("#cV###.##", "#cV###.#"), "line 4, column 9: this row has 8"),
        (ROOM.replace("2#\n", "2#\n\n"), "line 3, column 1: this row has 0"),
        (ROOM.replace("#S1", ".S1"), "line 2, column 1: the outer wall has a gap"),
        (ROOM.replace("4.", "4S"), "line 4, column 8: there is a second S"),
        (ROOM.replace("HHH", ".H."), "line 2, column 6: a track is two or more"),
        (ROOM.replace(".3.", "#3#"), "line 4, column 5: this tracker cannot be reached"),
        (ROOM.replace("2", "."), "has no 2"),
        ("#######\n#S1234#\n" + "#HH.HH#\n" * 33 + "#######", "line 35, column 2: .* 64 tracks"),
        ("#" * 200, "line 1, column 129: a map may be 128"),
        ("#" * 2**21, "over 1 MiB"),
        (" \n", "is empty"),
        (ROOM.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_map_is_named_with_its_line_and_column(maze, art, message):
    with pytest.raises(UsageError, match=f"my map.*{message}"):
        maze(art=art)


def test_a_map_needs_no_blocks_or_coins(maze):
    env = maze("env.noise=brownian env.episode_steps=4", art="#######\n#S1234#\n#######")
    env.render()
    assert walk(env, [RIGHT] * 4)[-1][4]["final_info"]["trackers"][0] == 4
