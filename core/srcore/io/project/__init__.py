"""Project files: the stored schema, its migrations, and reading and writing."""
