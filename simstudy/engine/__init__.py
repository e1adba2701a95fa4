"""Compiled kernels: arrays in, arrays out. Importing a kernel loads or compiles it."""
