# @package sizes
convolutions: [[32, 8, 4], [64, 4, 2], [64, 3, 1]]  # colours, kernel, stride; for images only
agent_features: 512
agent_memory: 512

# For the agents that make one token a frame.
tokens:
  width: 256
  heads: 8
  feed_forward: 1024
  branch_scale: 1.0
  convolutions: []
  patches: 4
  shared_map: true
  frame_layers: 1
  layers: 2
  window: 12
  context: 16
  recency: true
  linear_every: 1
  linear_size: 64
  lstm_layers: 1
  lstm_hidden: 384

# For learned rewards.
hidden: []
embedding: 512
memory: 256
predictor: [512, 512]
generator: [512, 512]
critic: [512, 512, 512]
horizon: 8
target_ema: 0.99
learning_rate: 1.0e-4
generator_learning_rate: 1.0e-4
critic_learning_rate: 3.0e-4
gated_learning_rate: 1.0e-4
minibatches: 4
