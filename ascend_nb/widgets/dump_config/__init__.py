"""The form for msprobe's config.json."""
