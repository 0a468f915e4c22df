"""Time the harness against its peers on synthetic workloads: `python -m benchmarks --help`."""
