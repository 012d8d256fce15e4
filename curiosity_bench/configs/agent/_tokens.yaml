width: ${sizes.tokens.width}
heads: ${sizes.tokens.heads}
feed_forward: ${sizes.tokens.feed_forward}
branch_scale: ${sizes.tokens.branch_scale}
read_goal: true
goal_match: ${oc.select:sizes.recipe.goal_match.${oc.select:env.task,none},false}
normalise_frames: ${oc.select:sizes.recipe.normalise_frames,false}
stall_input: ${oc.select:sizes.recipe.stall_input,false}
depth_loss: ${oc.select:sizes.recipe.depth_loss,0.0}  # its weight; it reads true depth in training
frame:
  convolutions: ${oc.select:sizes.recipe.encoder.side_${oc.select:env.frame_size,0}_in_${.patches},${sizes.tokens.convolutions}}
  patches: ${sizes.tokens.patches}  # along each side of an image
  shared_map: ${sizes.tokens.shared_map}
  layers: ${sizes.tokens.frame_layers}
  dino: ${oc.select:sizes.tokens.dino,null}  # a model on the Hugging Face hub, a folder, or null
