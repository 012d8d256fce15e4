# @package _global_
defaults:
  - /sizes/large
  - _self_

env:
  frame_size: 64
  rgbd_scale: 2
  aspect: 1.7777777777777777
  episode_steps: 1024
  stagger: false
  protocol: paper

sizes:
  agent_features: 768
  agent_memory: 768
  tokens:
    width: 768
    heads: 12
    feed_forward: 3072
    patches: 2
    frame_layers: 4
    dino: facebook/dinov2-base
    layers: 24
    window: 64
    recency: false
    linear_every: 4
    lstm_layers: 2
    lstm_hidden: 3584

train:
  steps: 110_000_000
  envs: 32
  rollout_steps: 1024
  epochs: 3
  minibatches: 1
  envs_per_pass: 1
  learning_rate: 1.0e-5
  adam_epsilon: 1.0e-4
  weight_decay: 0.01
  max_gradient_norm: 1.0
  value_weight: 0.5
  gae_lambda: 0.97
  standardise_advantages: sequence
  intrinsic_discount: 0.995
  extrinsic_discount: 0.995
  entropy: {start: 0.1, floor: 0.001, decay: 0.99, decay_steps: 32768}
  uniform_mix: {start: 0.2, fade_from: 0.22727273, fade_until: 0.27272727}  # 25M to 30M steps
  checkpoint_seconds: 1800

eval:
  episodes: 200
  video_steps: 1024
