"""Start-up plus slope, fitted to a profile."""
