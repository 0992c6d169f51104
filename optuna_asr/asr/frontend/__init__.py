"""From audio to the features that an acoustic model reads."""
