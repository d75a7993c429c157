"""The latency explorer."""
