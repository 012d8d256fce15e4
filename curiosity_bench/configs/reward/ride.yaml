defaults:
  - _learned
  - _self_

_target_: curiosity_bench.rewards.ride.Ride
name: ride
stream: {scaling: centred, episodic: true, gain: 0.1}
capacity: 1024  # steps of an episode that it remembers
