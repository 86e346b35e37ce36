"""Readers, writers and project files."""
