defaults:
  - _tokens
  - _self_

_target_: curiosity_bench.agents.lstm.LSTMAgent
name: lstm
layers: ${sizes.tokens.lstm_layers}
hidden: ${sizes.tokens.lstm_hidden}
memory_for: both  # or actor, or critic
