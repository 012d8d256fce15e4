defaults:
  - scenes
  - _self_

_target_: curiosity_bench.envs.drone.scene_files.HM3DEnv
name: hm3d
up: z
