# @package reward
defaults:
  - cpu
