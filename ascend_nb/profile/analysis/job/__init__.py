"""The ranks of a distributed job."""
