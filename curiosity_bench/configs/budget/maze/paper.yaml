# @package _global_
# The large maze and large networks. The PPO settings are ours, and untuned.
defaults:
  - /sizes/large
  - _self_

env:
  layout: large

sizes:
  hidden: [512]
  horizon: 1

train:
  steps: 100_000_000
  envs: 128
  rollout_steps: 50
  epochs: 2
  minibatches: 2
  learning_rate: 3.0e-4
  value_weight: 0.5
  gae_lambda: 0.9
  intrinsic_discount: 0.99
  extrinsic_discount: 0.99
  entropy: {start: 0.04, floor: 0.04, decay: 1.0, decay_steps: 1}
  checkpoint_seconds: 1800

eval:
  episodes: 32
  video_steps: 500
