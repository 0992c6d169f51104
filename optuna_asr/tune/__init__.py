"""Running a recipe: once, or as an Optuna study."""
