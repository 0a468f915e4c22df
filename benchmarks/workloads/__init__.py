"""Seeded synthetic workloads with the proportions of public benchmarks."""
