defaults:
  - scenes
  - _self_

_target_: curiosity_bench.envs.drone.scans.env.GibsonEnv
name: gibson
