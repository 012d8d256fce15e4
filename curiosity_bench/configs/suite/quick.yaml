about: Four standard rewards on the maze with Brownian blocks, in a few minutes.
settings: env=maze env.noise=brownian
steps: 250_000
seeds: [5, 6, 7]
rows: [reward=icm, reward=rnd, reward=byol_explore, reward=byol_hindsight]
