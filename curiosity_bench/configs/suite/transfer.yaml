about: Apples and image goals, zero-shot, fine-tuned and from scratch.
settings: env=houses agent=episodic
steps: 200_000  # as in persistence, whose table the explorer joins
seeds: [0, 1, 2]
rows: [reward=3dgs]
evals:
  - env.task=apples eval.episodes=64
  - env.task=image_goal eval.episodes=64
fine_tunings:
  - env.task=apples eval.episodes=64 train.steps=51_200
  - env.task=image_goal eval.episodes=64 train.steps=51_200
controls:
  # From scratch, for as many steps as exploring and fine-tuning take together.
  - env.task=apples eval.episodes=64 train.steps=251_904
  - env.task=image_goal eval.episodes=64 train.steps=251_904
  # Scripted, and blind to the task.
  - env.task=apples eval.episodes=64 agent=random
  - env.task=apples eval.episodes=64 agent=bump
  - env.task=image_goal eval.episodes=64 agent=random
  - env.task=image_goal eval.episodes=64 agent=bump
