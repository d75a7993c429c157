"""The search for faster schedules than the vendor's."""
