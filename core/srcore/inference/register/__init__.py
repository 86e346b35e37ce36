"""Where each frame lies: alignment, refinement and local motion."""
