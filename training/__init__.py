"""Trains the networks of the `denoise` stage. docs/training.md has the commands."""
