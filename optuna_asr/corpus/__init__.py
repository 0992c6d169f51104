"""Opening the corpus that the user names: checked, split and normalised, through the cache."""
