"""A profile's views. Each tab is a module and a template of one name, listed in ``tabs.py``."""
