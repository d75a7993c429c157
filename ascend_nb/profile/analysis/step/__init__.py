"""The whole step: the host, idle time, communication and memory."""
