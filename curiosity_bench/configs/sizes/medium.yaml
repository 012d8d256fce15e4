# @package sizes
convolutions: [[16, 4, 4], [32, 3, 1]]  # colours, kernel, stride; for images only
agent_features: 128
agent_memory: 128

# For the agents that make one token a frame.
tokens:
  width: 80
  heads: 4
  feed_forward: 128
  branch_scale: 0.3
  convolutions: ${sizes.convolutions}
  patches: 2
  shared_map: false
  frame_layers: 1
  layers: 2
  window: 12
  context: 16
  recency: true
  linear_every: 1
  linear_size: 32
  lstm_layers: 1
  lstm_hidden: 104

# For learned rewards.
hidden: [128]
embedding: 32
memory: 128
predictor: [128, 128]
generator: [128]
critic: [128, 32]
horizon: 4
target_ema: 0.999
learning_rate: 1.0e-3
generator_learning_rate: 2.0e-3
critic_learning_rate: 3.0e-3
gated_learning_rate: 1.0e-3
minibatches: 4
