# @package _global_
defaults:
  - /sizes/small
  - _self_

env:
  layout: small

sizes:
  horizon: 1
  target_ema: 0.9999

train:
  steps: 400_000
  envs: 64
  rollout_steps: 16
  epochs: 2
  minibatches: 2
  learning_rate: 3.0e-3
  value_weight: 0.5
  gae_lambda: 0.9
  intrinsic_discount: 0.99
  extrinsic_discount: 0.99
  entropy: {start: 0.05, floor: 0.05, decay: 1.0, decay_steps: 1}

eval:
  episodes: 32
