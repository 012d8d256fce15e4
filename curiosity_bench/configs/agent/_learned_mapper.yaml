defaults:
  - _mapping
  - _self_

normalise_frames: ${oc.select:sizes.recipe.normalise_frames,false}
replay:
  capacity: ${sizes.mapping.replay.capacity}
  keep_every: ${sizes.mapping.replay.keep_every}
  batches: ${sizes.mapping.replay.batches}
  batch_size: ${sizes.mapping.replay.batch_size}
  learning_rate: ${sizes.mapping.replay.learning_rate}
  head_start: ${sizes.mapping.replay.head_start}
