about: The hard-exploration Atari games with sticky actions. It needs a cluster.
settings: env=atari env.noise=sticky budget=paper
steps: 491_520_000
seeds: [0, 1, 2]
columns:
  - env.id=MontezumaRevenge
  - env.id=BankHeist
  - env.id=Alien
  - env.id=Freeway
  - env.id=Gravitar
  - env.id=Hero
  - env.id=Pitfall
  - env.id=PrivateEye
  - env.id=Qbert
  - env.id=Solaris
  - env.id=Venture
rows: [reward=none, reward=icm, reward=rnd, reward=byol_explore, reward=byol_hindsight]
