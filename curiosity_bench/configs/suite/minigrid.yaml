about: DoorKey-8x8, where the task's own reward is too sparse.
settings: env=minigrid env.id=MiniGrid-DoorKey-8x8-v0
steps: 700_000
seeds: [5, 6, 7]
rows: [reward=none, reward=icm, reward=rnd, reward=e3b, reward=byol_explore, reward=byol_hindsight]
