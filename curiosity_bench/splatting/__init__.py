"""Online 3D Gaussian splatting."""
