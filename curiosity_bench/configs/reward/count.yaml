_target_: curiosity_bench.rewards.count.VisitCount
name: count
stream: {scaling: centred, episodic: true, gain: 0.1}
buckets: 1_048_576
