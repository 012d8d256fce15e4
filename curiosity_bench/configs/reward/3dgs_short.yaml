defaults:
  - 3dgs
  - _self_

name: 3dgs_short
memory: 64
