"""The schedule visualizer."""
