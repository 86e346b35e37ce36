"""The desktop app and command line."""
