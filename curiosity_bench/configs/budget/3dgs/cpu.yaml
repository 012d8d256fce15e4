# @package reward
error: {blur: 1.0, pool: 4, threshold: 0.012, ignore_holes: true}
splats:
  cap: 100_000
  cap_slack: 0.0
  cap_spares_frames: 64
  harmonics_degree: 0
  max_scale: 0.075
  near: 0.1
  dilation: 0.05
  insertion:
    pixels: unexplained
    opacity: 0.95
    size: 0.8
    max_size: 0.06
    thickness: 0.2
