# @package _global_
# Laid over the drone's budget when env.task pays. Its rewards are sparse, and with the explorer's
# settings a fine-tuned agent forgets how to explore.
train:
  extrinsic_weight: 1.0
  extrinsic_discount: 0.98
  gae_lambda: 0.9
  learning_rate: 3.0e-4
  entropy: {start: 0.01, floor: 0.01}
  uniform_mix: {start: 0.0}
