"""Two runs side by side: pairing their calls, measuring errors, and finding the origin."""
