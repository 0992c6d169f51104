"""Lexicons, language models and the phone graphs compiled from them."""
