# @package _global_
defaults:
  - /sizes/medium
  - _self_

env:
  episode_steps: 4500

sizes:
  convolutions: [[16, 8, 4], [32, 4, 2]]
  tokens: {patches: 3}

train:
  steps: 100_000
  envs: 8
  rollout_steps: 64
  epochs: 2
  minibatches: 2
  learning_rate: 5.0e-4
  value_weight: 0.5
  gae_lambda: 0.95
  extrinsic_weight: 2.0
  extrinsic_discount: 0.999
  intrinsic_discount: 0.99
  entropy: {start: 0.01, floor: 0.01, decay: 1.0, decay_steps: 1}

eval:
  episodes: 8
