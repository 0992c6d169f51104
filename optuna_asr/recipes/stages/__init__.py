"""The engine's steps as cached stages, from which recipes are made."""
