# @package sizes
convolutions: []  # colours, kernel, stride; for images only
agent_features: 64
agent_memory: 32

# For the agents that make one token a frame.
tokens:
  width: 32
  heads: 2
  feed_forward: 64
  branch_scale: 0.3
  convolutions: []
  patches: 1
  shared_map: true
  frame_layers: 1
  layers: 2
  window: 4
  context: 4
  recency: true
  linear_every: 1
  linear_size: 8
  lstm_layers: 1
  lstm_hidden: 42

# For learned rewards.
hidden: [64]
embedding: 16
memory: 32
predictor: [96, 96]
generator: [96]
critic: [64, 32]
horizon: 4
target_ema: 0.999
learning_rate: 3.0e-3
generator_learning_rate: 6.0e-3
critic_learning_rate: 1.0e-2
gated_learning_rate: 2.0e-3
minibatches: 4
