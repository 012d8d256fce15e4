defaults:
  - _drone
  - _self_

_target_: curiosity_bench.envs.drone.houses.env.HousesEnv
name: houses
train_houses: ${oc.select:sizes.train_houses,96}
restyle: ${oc.select:sizes.recipe.restyle.${env.simulator},0.0}  # a share of training episodes
repaint: 0.0  # likewise, for looks that no home has
held_out: test  # or tuning: other houses, to choose settings on
episodes_per_scene: 1
_about_:
  training_only: [episode_steps, stagger, mirror, occupancy, train_houses, restyle, repaint]
