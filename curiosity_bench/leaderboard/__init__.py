"""From run folders to ranked tables. It never imports torch, or any run's code."""
