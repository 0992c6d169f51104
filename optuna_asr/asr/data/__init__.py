"""Corpora: reading, checking and splitting them, and their Lhotse cuts."""
