"""The main job's agents in tuning houses that differ from those of training in one way each.

This shows which of the ways in which other scenes differ is the one that an explorer minds.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
from chains import row_parser, save
from explorer import ROWS
from tables import make_row, print_table, read_runs, spread

from curiosity_bench.envs.drone.houses.env import Houses
from curiosity_bench.envs.drone.protocols import PROTOCOLS
from curiosity_bench.evaluation.held_out import play_held_out
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.config import compose, parse_overrides
from curiosity_bench.experiment.stored import StoredRun
from curiosity_bench.runtime.threads import use_threads
from curiosity_bench.sim.mesh import Mesh, normals_and_areas
from curiosity_bench.sim.procgen import plan
from curiosity_bench.sim.procgen.house import generate_house
from curiosity_bench.sim.scene import Scene

HOUSES, STEPS = 16, 256
TURNS = 1, 2  # the actions


def painted(mesh: Mesh, colours: np.ndarray) -> Mesh:
    """Return `mesh` with no texture, and one of `colours` [F, 3] on each face."""
    corners = colours[:, None].repeat(3, 1).astype(np.uint8)
    return mesh._replace(colours=corners, texture_ids=np.full_like(mesh.texture_ids, -1))


def black_ceiling(mesh: Mesh) -> Mesh:
    heights = mesh.triangles[..., 1]
    is_ceiling = heights.min(1) > heights.max() - 0.01
    return mesh._replace(colours=mesh.colours * ~is_ceiling[:, None, None])


def unlit(mesh: Mesh) -> Mesh:
    """Give all the faces that share a texture their mean tint, whatever light falls on them."""
    tints, colours = mesh.colours.mean(1), np.empty((len(mesh.colours), 3))
    for texture in np.unique(mesh.texture_ids):
        colours[mesh.texture_ids == texture] = tints[mesh.texture_ids == texture].mean(0)
    return painted(mesh, colours)


def by_normals(mesh: Mesh) -> Mesh:
    return painted(mesh, 127.5 * (1 + normals_and_areas(mesh.triangles)[0]))


# Each has its label, its change to a mesh, and its factor on the sides of the rooms.
CHANGES: dict[str, tuple[str, Callable[[Mesh], Mesh], int]] = {
    "none": ("As generated", lambda mesh: mesh, 1),
    "doubled": ("Rooms twice as long and wide", lambda mesh: mesh, 2),
    "black_ceiling": ("A black ceiling", black_ceiling, 1),
    "unlit": ("No textures or lighting", unlit, 1),
    "unlit_black_ceiling": ("Both of those", lambda mesh: black_ceiling(unlit(mesh)), 1),
    "normals": ("Surfaces coloured by their direction", by_normals, 1),
}


@contextlib.contextmanager
def houses_with(change: Callable[[Mesh], Mesh], scale: int) -> Iterator[None]:
    """Within this, held-out episodes are short, and in changed tuning houses."""
    sides = {room: (scale * low, scale * high) for room, (low, high) in plan._ROOM_SIDES.items()}
    with patch.dict(plan._ROOM_SIDES, sides):
        scenes = [Scene(str(n), change(generate_house("tuning", n)[1])) for n in range(HOUSES)]
    with (
        patch.object(Houses, "load", lambda _, __, number: scenes[number]),
        patch.dict(PROTOCOLS, cpu=replace(PROTOCOLS["cpu"], horizons=(STEPS,))),
    ):
        yield


def fly(trained: Path | None, seed: int) -> dict:
    """Return the figures of the agent in the folder `trained`, or else of `bump`."""
    settings = ["env=houses", "reward=none", f"agent={'gru' if trained else 'bump'}"]
    built = Experiment(compose(parse_overrides(settings)))
    if trained:
        StoredRun(str(trained)).load_weights(built.agent)
    flown = [x for batch in play_held_out(built.make_env, built.agent, HOUSES, seed) for x in batch]
    return {
        "completeness": fmean(x.metrics[f"completeness_{STEPS}"] for x in flown),
        "turns": 100 * fmean(np.isin(x.actions, TURNS).mean() for x in flown),
    }


def print_tables(runs: dict[str, list[dict]]) -> None:
    """`bump` does not see, so it flies only where the shape of the houses differs."""
    rows = [
        [
            label,
            spread(runs[f"{name}_main"], "completeness", 1),
            spread(runs[f"{name}_main"], "turns", 0),
            spread(runs[f"{name if scale > 1 else 'none'}_bump"], "completeness", 1),
        ]
        for name, (label, _, scale) in CHANGES.items()
    ]
    print_table(["Tuning houses", "Completeness (%)", "Turns (%)", "`bump`'s completeness"], rows)


if __name__ == "__main__":
    options = row_parser("changed_houses", __doc__, CHANGES).parse_args()
    for name in [] if options.tables else options.rows:
        _, change, scale = CHANGES[name]
        for agent in ("main", "bump") if name == "none" or scale > 1 else ("main",):
            # Training comes first, since it must not see the changed houses.
            trained = {
                seed: None if agent == "bump" else ROWS[agent].finish(seed, options.out)
                for seed in options.seeds
            }
            use_threads(1)
            with houses_with(change, scale):
                for seed, folder in trained.items():
                    figures = fly(folder, seed)
                    save(options.csv, make_row(f"{name}_{agent}", seed, folder or Path(), figures))
    print_tables(read_runs(options.csv))
