# @package _global_
env:
  frame_size: 32
  rgbd_scale: 1
  aspect: 1.0
  episode_steps: 256
  stagger: true
  protocol: cpu

train:
  steps: 300_000
  envs: 32
  rollout_steps: 32
  epochs: 2
  minibatches: 4
  learning_rate: 7.0e-4
  gae_lambda: 0.9
  intrinsic_discount: 0.98
  extrinsic_discount: 0.98
  entropy: {start: 0.02, floor: 0.005, decay: 0.9, decay_steps: 32768}
  uniform_mix: {start: 0.2, fade_from: 0.05, fade_until: 0.15}

eval:
  episodes: 32
