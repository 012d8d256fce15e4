"""What fixed seeds give: frames, poses, rewards and losses. `test_pinned.py` compares them.

    python -m tests.pinned.cases NAME...

records the named cases again. Do that only for a new case, or after raising a revision. A record
holds its whole config, so a new default does not change it.
"""

import copy
import json
import sys
from pathlib import Path

import numpy as np
import torch
import trimesh

from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.config import compose, parse_overrides
from curiosity_bench.runs.migrations import NEUTRAL
from curiosity_bench.runs.settings import assign, leaves, names
from curiosity_bench.runtime.threads import use_threads
from tests.helpers import room, trainer_for

RECORDS = Path(__file__).parents[1] / "data" / "pinned"
FLIGHT_STEPS, FRAME_EVERY, UPDATES = 48, 8, 3

_FLYING = "reward=none env.train_houses=2 env.episode_steps=40 train.envs=2"
ENVIRONMENTS = {
    "houses": _FLYING,
    "houses-tv-apples": f"{_FLYING} env.noise=tv env.task=apples env.apples=20",
    "houses-remote-goal": f"{_FLYING} env.noise=remote env.task=image_goal env.rgbd_scale=2 "
    "env.frame_size=16 env.aspect=1.5 agent=random",
    "scan": "reward=none env=scenes env.episode_steps=40 train.envs=2",
    **{
        f"maze-{noise}": f"reward=none env=maze env.noise={noise} env.episode_steps=20"
        for noise in ("brownian", "pixel", "on_demand")
    },
    "minigrid-tv": "reward=none env=minigrid env.noise=tv train.envs=2",
    "minigrid-on_demand": "reward=none env=minigrid env.noise=on_demand train.envs=2",
    "mazes": "reward=none env=mazes env.noise=on_demand env.episode_steps=20",
    "deep_sea": "reward=none env=deep_sea env.noise=on_demand",
    "atari": "reward=none env=atari train.envs=2",
}

_MAZE = "env=maze env.noise=pixel env.episode_steps=8 train.rollout_steps=12"
_DRONE = "env.train_houses=2 env.episode_steps=20 train.envs=2 train.rollout_steps=12"
_ANYWHERE = (
    *("ae", "ama", "byol_explore", "count", "disagreement", "dora", "e3b", "emi", "icm", "ngu"),
    *("pseudocounts", "re3", "ride", "rnd", "deir", "drnd", "etd", "first_visit", "noveld"),
)
TRAININGS = {
    **{f"maze-{reward}": f"{_MAZE} reward={reward}" for reward in _ANYWHERE},
    # Some gradients of a deeper critic are zero but for rounding, which Adam makes whole steps of.
    **{
        f"maze-{reward}": f"{_MAZE} reward={reward} reward.hindsight.critic=[32]"
        for reward in ("byol_hindsight", "byol_hindsight_gated", "icm_hindsight")
    },
    **{
        f"houses-{reward}": f"{_DRONE} reward={reward}"
        for reward in ("3dgs", "3dgs_coverage", "3dgs_robust")
    },
    "maze-ngu_filtered": f"{_MAZE} reward=ngu_filtered reward.evidence=20",
    "houses-ngu_colours": f"{_DRONE} env.noise=tv reward=ngu_colours",
    "maze-lpm": f"{_MAZE} reward=lpm reward.queue=64",
    "houses-3dgs_short": f"{_DRONE} reward=3dgs_short reward.memory=8",
    **{
        f"houses-{agent}": f"{_DRONE} reward=count agent={agent}"
        for agent in ("episodic", "lstm", "reactive", "window", "bump", "frontier")
    },
    "houses-apples": f"{_DRONE} env.task=apples env.apples=20 reward=count",
    "minigrid-rnd": "env=minigrid env.id=MiniGrid-Empty-Random-5x5-v0 reward=rnd",
    "cartpole-icm": "env=gym env.id=CartPole-v1 reward=icm train.envs=4",
}


def write_scan(folder):
    """A room with a block in it, and with more triangles than a generated house has."""
    block = trimesh.creation.box(bounds=[(2, 0, 1), (3, 2, 2)])
    mesh = trimesh.util.concatenate([room(), block])
    for _ in range(5):
        mesh = mesh.subdivide()
    mesh.visual.vertex_colors = (127 + 127 * np.sin(3 * mesh.vertices)).astype(np.uint8)
    mesh.export(folder / "room.ply")
    return str(folder / "room.ply")


def stepped(config):
    """What an environment gives for fixed actions. Pictures are kept only now and then."""
    env, rng = Experiment(config).env, np.random.default_rng(0)
    count = len(env.specs.actions)
    chances = [0.6, 0.25, 0.05, 0.1] if env.specs.camera else None
    seen, kept = [{name: x.copy() for name, x in env.reset(seed=0)[0].items()}], {}
    for _ in range(FLIGHT_STEPS):
        frames, *outcome, info = env.step(rng.choice(count, env.num_envs, p=chances))
        seen.append({name: x.copy() for name, x in frames.items()})
        for name, values in zip(("reward", "terminated", "truncated"), outcome, strict=True):
            kept.setdefault(name, []).append(values)
        for last in filter(None, info.get("final_obs", ())):
            kept.setdefault("last/observation", []).append(last["observation"])
    for name, space in env.specs.channels.items():
        every = FRAME_EVERY if np.prod(space.shape) > 100 else 1
        kept[name] = [frames[name] for frames in seen[::every]]
    return {name: np.array(values) for name, values in kept.items()}


def trained(config):
    """Each step's action and intrinsic reward, and each update's log."""
    built, kept = Experiment(config), {}
    trainer, score = trainer_for(built), built.reward.score

    def watched(rollout, state):
        rewards, state = score(rollout, state)
        kept.setdefault("actions", []).append(rollout.actions.numpy().copy())
        kept.setdefault("rewards", []).append(rewards.numpy().copy())
        return rewards, state

    built.reward.score = watched
    for _ in range(UPDATES):
        for name, value in trainer.update()[0].items():
            kept.setdefault(name, []).append(value)
    return {name: np.array(values) for name, values in kept.items()}


def with_neutral_settings(config):
    """A record lacks the settings that came after it, and ran as their neutral values do."""
    config, stored = copy.deepcopy(config), dict(leaves(config))
    groups = [f"{group}={choice}" for group, choice in names(config).items()]
    for key, _ in leaves(compose(parse_overrides(groups))):
        if key in NEUTRAL and key not in stored:
            assign(config, key, NEUTRAL[key])
    return config


def measure(name, config, scratch):
    config = with_neutral_settings(config)
    if config["env"]["name"] == "scenes":
        config = config | {"env": config["env"] | {"root": write_scan(scratch)}}
    return stepped(config) if name in ENVIRONMENTS else trained(config)


def read_record(name):
    """The config, and the arrays that it gave."""
    with np.load(RECORDS / f"{name}.npz") as record:
        arrays = dict(record)
    return json.loads(arrays.pop("config").item()), arrays


if __name__ == "__main__":
    import tempfile

    use_threads(1)
    RECORDS.mkdir(exist_ok=True)
    for case in sys.argv[1:]:
        torch.manual_seed(0)
        settings = (ENVIRONMENTS | TRAININGS)[case].split()
        whole = compose(parse_overrides(["budget=smoke", *settings]))
        with tempfile.TemporaryDirectory() as folder:
            measured = measure(case, whole, Path(folder))
        np.savez_compressed(RECORDS / f"{case}.npz", config=json.dumps(whole).encode(), **measured)
