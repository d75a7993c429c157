"""A profile and a job as lanes against time."""
