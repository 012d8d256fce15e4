# @package sizes
convolutions: []  # colours, kernel, stride; for images only
agent_features: 64
agent_memory: 32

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
