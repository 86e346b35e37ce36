"""Bayesian super-resolution of bursts and video clips."""
