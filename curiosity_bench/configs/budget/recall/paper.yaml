# @package _global_
# No source sets this budget, and the task needs no larger one.
defaults:
  - cpu
