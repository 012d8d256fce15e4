# @package _global_
defaults:
  - /sizes/medium
  - _self_

env:
  frame_size: 32
  rgbd_scale: 1
  aspect: 1.0
  episode_steps: ${oc.select:sizes.mapping.episode_steps,128}
  stagger: ${oc.select:sizes.mapping.stagger,true}
  protocol: cpu

sizes:
  train_houses: 256
  recipe:  # docs/agents.md has the reasons
    encoder:  # by the frame's side and its patches, since other sizes may not fit these layers
      side_32: [[32, 4, 2], [32, 4, 2], [64, 3, 1]]
      side_32_in_2: ${.side_32}
    normalise_frames: true
    stall_input: true
    depth_loss: 0.3
    silent_goal: true
    goal_match: {image_goal: true}  # by task
    mirror: true
    restyle: {embree: 0.75}  # by simulator

train:
  _by_agent_:  # those that make one token a frame were tuned apart from gru, and share settings
    episodic: &tokens {epochs: 3, learning_rate: 1.0e-3, value_weight: 0.15}
    window: *tokens
    lstm: *tokens
    reactive: *tokens
  steps: 400_000
  envs: 32
  rollout_steps: 32
  epochs: ${oc.select:train._by_agent_.${agent.name}.epochs,2}
  minibatches: 4
  learning_rate: ${oc.select:train._by_agent_.${agent.name}.learning_rate,1.5e-3}
  anneal_learning_rate: true
  value_weight: ${oc.select:train._by_agent_.${agent.name}.value_weight,0.05}
  gae_lambda: 0.8
  intrinsic_discount: 0.95
  extrinsic_discount: 0.95
  entropy: {start: 0.04, floor: 0.025, decay: 0.9, decay_steps: 32768}
  uniform_mix: {start: 0.2, fade_from: 0.25, fade_until: 0.5}

eval:
  episodes: 32
