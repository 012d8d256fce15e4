# @package _global_
defaults:
  - /sizes/medium
  - _self_

env:
  frame_size: 48  # for images

train:
  steps: 200_000
  envs: 32
  rollout_steps: 32
  epochs: 4
  minibatches: 2
  learning_rate: 1.0e-3
  anneal_learning_rate: true
  value_weight: 0.05
  gae_lambda: 0.95
  extrinsic_weight: 1.0
  extrinsic_discount: 0.98
  intrinsic_weight: 0.05
  intrinsic_discount: 0.95
  entropy: {start: 0.01, floor: 0.01, decay: 1.0, decay_steps: 1}

eval:
  episodes: 32
