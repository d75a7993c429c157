"""Finding a dump's files, and reading each kind into a Trace or an array."""
