defaults:
  - _learned_mapper
  - _self_

_target_: curiosity_bench.agents.mapping.agent.AnsRGBAgent
name: ans_rgb
obstacle_odds: 8.0
_about_: {usual_reward: area}
