defaults:
  - byol_hindsight
  - _self_

_target_: curiosity_bench.rewards.byol_hindsight_gated.ByolHindsightGated
name: byol_hindsight_gated
hindsight: {trade_off: 0.3}
