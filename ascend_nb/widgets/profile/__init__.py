"""The profile explorer. Its tabs are in ``views.profile``, since the report shows them too."""
