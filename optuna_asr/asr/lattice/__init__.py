"""Search and forward-backward on graphs."""
