about: Whether the drone needs a memory in its agent and in its reward, with long training.
settings: env=houses reward=voxels budget=long
steps: 2_800_000
seeds: [10, 11, 12]
rows: [agent=reactive, agent=gru, agent=episodic, reward=voxels_short]
controls: [agent=random, agent=frontier]
