"""Hybrid networks, trained on frames and on sequences."""
