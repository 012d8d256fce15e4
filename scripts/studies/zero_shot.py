"""The main job's agents and two other explorers, in the reference scenes and a splat world.

CURIOSITY_BENCH_SCENES names the folder of reference scenes (docs/development.md).
"""

import os
import shlex
from pathlib import Path
from statistics import fmean

from chains import Row, figures_of, row_parser
from explorer import MAIN, ROWS
from matplotlib.figure import Figure
from tables import print_table, spread

from curiosity_bench.evaluation.held_out import play_held_out
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.config import compose, parse_overrides
from curiosity_bench.experiment.export import export
from curiosity_bench.experiment.stored import StoredRun
from curiosity_bench.runtime.threads import use_threads

AGENTS = "gru", "bump", "random"
HOMES = "aws_house", "dream_apartment", "gazebo_cafe", "quest_living_room"
OTHERS = {"long": "`voxels` at `budget=long`", "repainted": "The main job with `env.repaint=0.4`"}
SPLAT_WORLD = "aws_house_splats"
SCENES = *HOMES, "vr_gallery", SPLAT_WORLD
# The reward's own Gaussians are small and few, which leaves gaps that a drone could fly through.
DENSER = (
    "reward=3dgs env.frame_size=64 reward.splats.cap=1000000 reward.splats.refinement.growth=0 "
    "reward.splats.insertion.size=1.0 reward.splats.insertion.max_size=0.06 "
    "reward.splats.max_scale=0.08 reward.splats.insertion.min_alpha=0.95"
)


def where(root: Path, episodes: int = 8) -> str:
    place = f"env=scenes env.root={shlex.quote(str(root))} env.materials=habitat"
    return f"{place} eval.episodes={episodes}"


def make_splat_world(mesh: Path, out: str) -> Path:
    path = Path(out, f"{SPLAT_WORLD}.ply")
    if not path.exists():
        mapper = Row(f"{where(mesh, 1)} agent=frontier budget=smoke")
        export(str(mapper.finish(0, out)), str(path), 0, parse_overrides(DENSER.split()))
    return path


def rows_in(roots: dict[str, Path]) -> dict[str, Row]:
    rows = {}
    for name, root in roots.items():
        rows[f"{name}_gru"] = Row(where(root), MAIN, "eval")
        if name in HOMES:
            rows |= {f"{name}_{x}": Row(where(root), ROWS[x], "eval") for x in OTHERS}
        rows |= {f"{name}_{agent}": Row(f"{where(root)} agent={agent}") for agent in AGENTS[1:]}
    return rows


def draw(roots: dict[str, Path], explorer: Path, path: Path) -> None:
    """Draw each agent's first episode in each scene, never its best."""
    figure = Figure(figsize=(2 * len(roots), 8), layout="constrained")
    grid = figure.subplots(1 + len(AGENTS), len(roots))
    use_threads(1)
    stored = StoredRun(str(explorer))
    for (view, *maps), (name, root) in zip(grid.T, roots.items(), strict=True):
        for axes, agent in zip(maps, AGENTS, strict=True):
            settings = shlex.split(f"{where(root)} agent={agent}")
            built = Experiment(compose(parse_overrides(settings)))
            if agent == "gru":
                stored.load_weights(built.agent)
            ((episode,),) = play_held_out(built.make_env, built.agent, 1, built.seeds.evaluation)
            axes.imshow(episode.map.image)
            axes.plot(*(episode.map.path - 0.5).T, color="crimson", linewidth=0.6)
            axes.set_title(f"{agent}: {episode.metrics['completeness_1024']:.0f}%", fontsize=9)
        env = built.make_env(1)
        env.reset(seed=0, options={"held_out": [0]})
        view.imshow(env.render()[0])
        view.set_title(name, fontsize=10)
    for axes in grid.flat:
        axes.set_axis_off()
    figure.savefig(path, dpi=90, pil_kwargs={"quality": 85})


def print_tables(runs: dict[str, list[dict]]) -> None:
    """Print each scene's scores, and each seed's mean share of `bump`'s score in the homes."""
    metrics = {"completeness_256": "256", "completeness_1024": "1,024"}
    cells = [(agent, metric) for metric in metrics for agent in AGENTS]
    rows = [[f"`{n}`", *(spread(runs[f"{n}_{a}"], m, 1) for a, m in cells)] for n in SCENES]
    print_table(["Scene", *(f"`{agent}` at {metrics[metric]}" for agent, metric in cells)], rows)

    def share(agent: str, metric: str) -> str:
        bump = {name: fmean(float(x[metric]) for x in runs[f"{name}_bump"]) for name in HOMES}
        shares = ([float(x[metric]) / bump[n] for x in runs[f"{n}_{agent}"]] for n in HOMES)
        return spread([{"share": fmean(each)} for each in zip(*shares, strict=True)], "share")

    labels = {"gru": "The main job's agents"} | OTHERS
    flown = [agent for agent in labels if all(f"{name}_{agent}" in runs for name in HOMES)]
    print_table(
        ["Share of `bump`'s score in the first four", *(f"At {x}" for x in metrics.values())],
        [[labels[agent], *(share(agent, metric) for metric in metrics)] for agent in flown],
    )


if __name__ == "__main__":
    roots = dict.fromkeys(SCENES, Path())
    options = row_parser("zero_shot", __doc__, rows_in(roots)).parse_args()
    if not options.tables:
        roots = {name: Path(os.environ["CURIOSITY_BENCH_SCENES"], name) for name in SCENES}
        if any(row.startswith(SPLAT_WORLD) for row in options.rows):
            roots[SPLAT_WORLD] = make_splat_world(roots["aws_house"], options.out)
    print_tables(figures_of(rows_in(roots), options))
    if not options.tables and len(options.rows) == len(rows_in(roots)):
        draw(roots, MAIN.finish(options.seeds[0], options.out), Path(options.out, "zero_shot.jpg"))
