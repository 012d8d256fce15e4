defaults:
  - pseudocounts
  - _self_

_target_: curiosity_bench.rewards.ngu.Ngu
name: ngu
max_multiplier: 5.0
