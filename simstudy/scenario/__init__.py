"""Scenarios: reading them, their grid of cells, and the checks made before any work."""
