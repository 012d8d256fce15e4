about: Seventeen rewards on the maze, under each of its noises.
settings: env=maze
steps: 250_000
seeds: [5, 6, 7, 8, 9]
columns: [env.noise=none, env.noise=brownian, env.noise=pixel, env.noise=on_demand]
tuning:
  seeds: [100]
  tasks:  # the floor is what random actions reach, over seeds 100 to 102
    quiet: &maze {family: maze, settings: env.layout=tuning, floor: 0.36, ceiling: 4}
    brownian: {<<: *maze, settings: env.layout=tuning env.noise=brownian}
    pixel: {<<: *maze, settings: env.layout=tuning env.noise=pixel}
    on_demand: {<<: *maze, settings: env.layout=tuning env.noise=on_demand}
rows:
  - reward=ae
  - reward=ama
  - reward=byol_explore
  - reward=byol_hindsight
  - reward=byol_hindsight_gated
  - reward=count
  - reward=disagreement
  - reward=dora
  - reward=e3b
  - reward=emi
  - reward=icm
  - reward=icm_hindsight
  - reward=ngu
  - reward=pseudocounts
  - reward=re3
  - reward=ride
  - reward=rnd
controls: [agent=random]
