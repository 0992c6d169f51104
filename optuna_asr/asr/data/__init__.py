"""Corpora, as Lhotse manifests, and their features."""
