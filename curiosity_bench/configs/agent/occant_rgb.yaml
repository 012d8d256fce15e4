defaults:
  - _learned_mapper
  - _self_

_target_: curiosity_bench.agents.mapping.agent.OccAntRGBAgent
name: occant_rgb
obstacle_odds: 4.0
_about_: {usual_reward: area}
