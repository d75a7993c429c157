"""Keeps the catalogues in ascend_nb/locale in step with the source."""
