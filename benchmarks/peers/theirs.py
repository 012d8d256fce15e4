"""Trains a peer on DoorKey-8x8, in the peers' environment. `compare.py` drives it."""

import sys
import time

import gymnasium
import torch
from minigrid.wrappers import ImgObsWrapper
from rllte.xplore.reward import ICM, RND
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

ENVS, STEPS = 8, 128


class Bonus(BaseCallback):
    """Scores each rollout and learns from it once."""

    def __init__(self, reward):
        super().__init__()
        self.reward = reward

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        seen = torch.as_tensor(buffer.observations).float()
        ends = torch.as_tensor(buffer.episode_starts)
        samples = {
            "observations": seen,
            "next_observations": torch.cat([seen[1:], torch.tensor(self.locals["new_obs"])[None]]),
            "actions": torch.as_tensor(buffer.actions),
            "rewards": torch.as_tensor(buffer.rewards),
            "terminateds": ends,
            "truncateds": ends,
        }
        bonus = self.reward.compute(samples).numpy()
        buffer.advantages += bonus
        buffer.returns += bonus


def flat_view(env):
    return gymnasium.wrappers.FlattenObservation(ImgObsWrapper(env))


if __name__ == "__main__":
    torch.set_num_threads(1)
    job = sys.argv[1]
    envs = make_vec_env("MiniGrid-DoorKey-8x8-v0", ENVS, seed=0, wrapper_class=flat_view)
    bonus = None if job == "lstm" else Bonus({"rnd": RND, "icm": ICM}[job](envs, beta=0.05))
    kind, policy = (RecurrentPPO, "MlpLstmPolicy") if job == "lstm" else (PPO, "MlpPolicy")
    model = kind(policy, envs, n_steps=STEPS, n_epochs=4, batch_size=256, ent_coef=0.02, seed=0)
    for line in sys.stdin:
        steps, began = int(line) * ENVS * STEPS, time.process_time()
        model.learn(steps, bonus, reset_num_timesteps=not model.num_timesteps)
        print(steps / (time.process_time() - began), flush=True)
