# @package _global_
defaults:
  - /sizes/small
  - _self_

train:
  steps: 700_000
  envs: 64
  rollout_steps: 16
  epochs: 2
  minibatches: 2
  learning_rate: 1.5e-3
  value_weight: 0.5
  gae_lambda: 0.9
  extrinsic_weight: 1.0
  extrinsic_discount: 0.98
  intrinsic_weight: 0.05
  intrinsic_discount: 0.95
  entropy: {start: 0.02, floor: 0.02, decay: 1.0, decay_steps: 1}

eval:
  episodes: 100
