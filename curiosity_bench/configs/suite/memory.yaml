about: Whether the drone's agent needs a memory.
settings: env=houses reward=3dgs
steps: 300_000
seeds: [0, 1, 2]
rows: [agent=reactive, agent=window agent.context=16, agent=gru, agent=episodic]
controls: [agent=random, agent=frontier]
