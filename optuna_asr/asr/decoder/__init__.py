"""Beam search, lattices and word errors."""
