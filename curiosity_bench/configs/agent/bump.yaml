_target_: curiosity_bench.agents.scripted.BumpAgent
name: bump
max_turns: 18
