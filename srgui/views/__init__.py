"""Widgets. They show what they are given and emit what the user intends; they hold no session state."""
