defaults:
  - /budget/drone: ${budget}
  - _self_

noise: none
task: explore
simulator: embree
