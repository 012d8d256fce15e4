# @package agent
defaults:
  - cpu
