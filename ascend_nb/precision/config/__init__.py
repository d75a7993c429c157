"""The config.json of a dump: its keys, and the check of a file against them."""
