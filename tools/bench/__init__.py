"""The parts of tools/benchmark.py, which runs them in an environment that has the peers."""
