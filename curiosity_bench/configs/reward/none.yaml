_target_: curiosity_bench.rewards.none.NoReward
name: none
