"""Outputs that need both inference and the writers."""
