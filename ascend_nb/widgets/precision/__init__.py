"""The precision explorer."""
