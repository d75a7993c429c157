"""The job explorer: all ranks at once."""
