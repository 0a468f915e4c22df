"""A table and a protocol to match outcomes, and outcomes to AP. Pure functions over compiled kernels."""
