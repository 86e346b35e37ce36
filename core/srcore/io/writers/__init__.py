"""Pictures and sequences of pictures, as files."""
