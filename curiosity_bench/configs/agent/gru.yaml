_target_: curiosity_bench.agents.gru.GRUAgent
name: gru
# Each layer's colours, kernel and stride.
convolutions: ${oc.select:sizes.recipe.encoder.side_${oc.select:env.frame_size,0},${sizes.convolutions}}
features: ${sizes.agent_features}
hidden: ${sizes.agent_memory}
read_goal: true
goal_match: ${oc.select:sizes.recipe.goal_match.${oc.select:env.task,none},false}
normalise_frames: ${oc.select:sizes.recipe.normalise_frames,false}
stall_input: ${oc.select:sizes.recipe.stall_input,false}
depth_loss: ${oc.select:sizes.recipe.depth_loss,0.0}  # its weight; it reads true depth in training
