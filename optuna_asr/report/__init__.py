"""What a study found and what it cost, read from Optuna's storage alone."""
