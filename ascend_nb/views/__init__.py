"""The HTML of results, which the explorers and the report share."""
