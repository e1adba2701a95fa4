"""Choosing genes and classifying with them, on one training set."""
