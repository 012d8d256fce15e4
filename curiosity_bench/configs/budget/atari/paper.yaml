# @package _global_
# The PPO settings of the RND paper, whose 1.97 billion frames are four to a step.
defaults:
  - /sizes/large
  - _self_

env:
  episode_steps: 4500

train:
  steps: 491_520_000
  envs: 128
  rollout_steps: 128
  epochs: 4
  minibatches: 4
  learning_rate: 1.0e-4
  clip: 0.1
  value_weight: 1.0
  gae_lambda: 0.95
  extrinsic_weight: 2.0
  extrinsic_discount: 0.999
  intrinsic_discount: 0.99
  entropy: {start: 0.001, floor: 0.001, decay: 1.0, decay_steps: 1}
  checkpoint_seconds: 1800

eval:
  episodes: 32
  video_steps: 1024
