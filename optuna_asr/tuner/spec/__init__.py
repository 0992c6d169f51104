"""What the user asks for: options, ranges and study files."""
