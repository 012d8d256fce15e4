"""Does a reward notice new dynamics in familiar views? No policy is trained.

Each reward learns from random walks in the twisted layout with its twists ironed out. It then
scores random walks in both. The figure is the chance that a move from twisted floor is paid more
than a move from the same cells when plain: 0.5 is blind, and 1 is perfect.
"""

import re
import tempfile
from pathlib import Path

import numpy as np
import torch
from grid import SEEDS, print_table, spread
from noisy_maze import NO_CRITIC
from scipy.stats import mannwhitneyu

from curiosity_bench.acting import Actor
from curiosity_bench.agents.scripted import RandomAgent
from curiosity_bench.cli.build import Experiment, make_env
from curiosity_bench.cli.config import compose, parse_overrides
from curiosity_bench.cli.process import prepare_process
from curiosity_bench.contracts import Environment, Reward
from curiosity_bench.envs.maze.art import parse_maze
from curiosity_bench.envs.maze.layouts import TWISTED

REWARDS = "byol_explore", "byol_hindsight", NO_CRITIC, "byol_hindsight_gated", "rnd"
NOISES = "none", "brownian"
UPDATES, EPISODE = 100, 64
IS_TWISTED = torch.from_numpy(parse_maze(TWISTED, "twisted").twists > 0)


def walker(env: Environment, seed: int) -> Actor:
    return Actor(env, RandomAgent(env.specs), ["cell"], env.reset(seed=seed)[0])


@torch.no_grad()
def paid_on_twisted_cells(reward: Reward, env: Environment, seed: int) -> np.ndarray:
    rollout = walker(env, seed).collect(torch.rand(EPISODE, env.num_envs)).rollout
    paid, _ = reward.score(rollout, reward.initial_state(env.num_envs))
    rows, columns = rollout.observations["cell"].unbind(-1)
    return paid[IS_TWISTED[rows, columns] & (rollout.actions > 0)].numpy()


def measure(name: str, noise: str, seed: int, plain_map: Path) -> dict[str, float]:
    settings = f"env=maze reward={name} env.noise={noise} env.episode_steps={EPISODE} seed={seed}"
    plain, twisted = (
        compose(parse_overrides([*settings.split(), layout]))
        for layout in (f"env.map={plain_map}", "env.layout=twisted")
    )
    torch.manual_seed(seed)
    built = Experiment(plain)
    reward, actor, train = built.reward, walker(built.env, seed), built.settings.train
    state = reward.initial_state(train.envs)
    for _ in range(UPDATES):
        rollout = actor.collect(torch.rand(train.rollout_steps, train.envs)).rollout
        with torch.no_grad():
            _, next_state = reward.score(rollout, state)
        reward.update(rollout, state)
        state = next_state
    new, old = (paid_on_twisted_cells(reward, make_env(c, 512), seed + 1) for c in (twisted, plain))
    return {"chance": mannwhitneyu(new, old).statistic / len(new) / len(old)}


if __name__ == "__main__":
    prepare_process(1)
    with tempfile.TemporaryDirectory() as folder:
        plain_map = Path(folder, "plain.txt")
        plain_map.write_text(re.sub("[>v<]", ".", TWISTED))

        def figure(name: str, noise: str) -> str:
            return spread([measure(name, noise, seed, plain_map) for seed in SEEDS], "chance")

        rows = [[name, *(figure(name, noise) for noise in NOISES)] for name in REWARDS]
    print_table(["Reward", *NOISES], rows)
