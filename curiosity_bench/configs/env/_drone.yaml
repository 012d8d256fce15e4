defaults:
  - /budget/drone: ${budget}
  - _self_

noise: none
task: explore  # or apples, or image_goal
apples: 5
simulator: embree  # or habitat
