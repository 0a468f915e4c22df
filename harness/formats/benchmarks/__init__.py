"""The files of benchmarks that have a format of their own."""
