"""Compiled kernels: arrays in, arrays out. Each is loaded, or compiled, at its first call."""
