# @package _global_
defaults:
  - /sizes/small
  - _self_

sizes:
  agent_memory: 64  # makes gru as large as the other agents

train:
  steps: 200_000
  envs: 64
  rollout_steps: 16
  epochs: 2
  minibatches: 2
  learning_rate: 3.0e-3
  anneal_learning_rate: true
  value_weight: 0.5
  gae_lambda: 0.9
  extrinsic_weight: 1.0
  extrinsic_discount: 0.9
  intrinsic_weight: 0.0
  intrinsic_discount: 0.9
  entropy: {start: 0.02, floor: 0.02, decay: 1.0, decay_steps: 1}

eval:
  episodes: 256
