"""Benchmarks and measurements. They are run from the root of a checkout."""
