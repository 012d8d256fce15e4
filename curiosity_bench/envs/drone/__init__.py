"""A camera drone in triangle-mesh scenes."""
