"""Benchmarks of Hornwork, alone and against other tools. `make bench` runs them all."""
