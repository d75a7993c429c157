"""Kernels: writing them, the ready ones, and trying their tile sizes."""
