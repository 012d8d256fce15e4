# @package reward
error: {blur: 4.0, pool: 4, threshold: 0.0099, ignore_holes: true}
splats:
  cap: 100_000
  cap_slack: 0.0
  cap_spares_frames: 64
  harmonics_degree: 0
  max_scale: 0.06
  near: 0.1
  insertion:
    pixels: unexplained
    opacity: 0.9
    size: 0.6
    max_size: 0.04
    thickness: 0.2
