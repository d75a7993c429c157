"""One reader for each format. ``reader`` says what one is, and ``formats`` lists them."""
