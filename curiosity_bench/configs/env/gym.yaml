defaults:
  - /budget/gym: ${budget}
  - _self_

_target_: curiosity_bench.envs.gym.GymEnv
name: gym
id: CartPole-v1
noise: none
episode_steps: null  # null: the id's own limit, or 10,000 if it has none
