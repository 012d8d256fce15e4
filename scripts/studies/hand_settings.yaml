about: The prediction rewards of persistence, with the best of the trials in results/drone_trials.csv.
settings: env=houses eval.video_steps=0
steps: 200_000
seeds: [0, 1, 2]
rows:
  - reward=byol_explore reward.minibatches=16
  - reward=byol_hindsight reward.target_ema=0.99
  - reward=icm
  - reward=rnd reward.trained_share=1 reward.minibatches=16
