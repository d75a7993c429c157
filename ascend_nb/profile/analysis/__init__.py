"""From a table of tasks to answers: where the time went, why, and what changed."""
