"""Scenes from files: datasets, single meshes and Gaussian-splat worlds."""
