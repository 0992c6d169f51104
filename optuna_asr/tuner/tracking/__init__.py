"""Copying a study to MLflow."""
