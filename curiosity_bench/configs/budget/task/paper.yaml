# @package _global_
# Laid over the drone's budget when env.task pays.
train:
  extrinsic_weight: 1.0
