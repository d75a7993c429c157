"""Fit the cost models to public measurements, and give their errors."""
