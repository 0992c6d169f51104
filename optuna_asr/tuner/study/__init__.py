"""The study as Optuna stores it, and which of its trials still compete."""
