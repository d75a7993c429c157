"""PMU events, counter groups and the vendor's metrics. All of them are data, under ``data/``."""
