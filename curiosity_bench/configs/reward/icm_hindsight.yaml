defaults:
  - icm
  - _hindsight
  - _self_

_target_: curiosity_bench.rewards.icm_hindsight.IcmHindsight
name: icm_hindsight
