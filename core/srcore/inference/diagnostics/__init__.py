"""What a result is worth: the verdict, measurements and ways to inspect it."""
