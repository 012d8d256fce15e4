# @package _global_
defaults:
  - cpu
  - _self_

env:
  episode_steps: 64

sizes:
  checked_scenes: 8

train:
  steps: 1024
  envs: 4
  minibatches: 2

eval:
  episodes: 2
  video_steps: 32
