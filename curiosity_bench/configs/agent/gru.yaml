defaults:
  - /budget/recurrent: ${budget}
  - _self_

_target_: curiosity_bench.agents.gru.GRUAgent
name: gru
