defaults:
  - _drone
  - _self_

_target_: curiosity_bench.envs.drone.scene_files.ScenesEnv
name: scenes
root: null
up: auto
scale: 1.0
texture_size: 512
episodes_per_scene: 8  # loading a scan takes as long as several episodes
