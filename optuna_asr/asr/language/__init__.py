"""Lexicons, language models, and the graphs that are compiled from them."""
