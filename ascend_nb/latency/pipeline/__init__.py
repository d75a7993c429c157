"""A graph of ops on the pipes and buffers of one core."""
