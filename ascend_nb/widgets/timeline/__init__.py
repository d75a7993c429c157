"""The timeline viewer. Its lanes, binning and search are in ``lanes``."""
