"""A benchmark for curiosity rewards. The public Python API is `curiosity_bench.contracts`."""

__version__ = "0.1.0"
