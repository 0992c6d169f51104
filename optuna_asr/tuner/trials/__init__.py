"""Scheduling and supervising trials, and finishing the study."""
