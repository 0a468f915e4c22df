"""Boxes in named columns: CSV files, DataFrames and arrays."""
