"""Programs in any language as recipes. Nothing here loads torch."""
