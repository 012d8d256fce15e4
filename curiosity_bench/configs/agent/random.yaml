_target_: curiosity_bench.agents.scripted.RandomAgent
name: random
