"""One reader for each format. ``reader`` defines a reader, and ``formats`` lists them all."""
