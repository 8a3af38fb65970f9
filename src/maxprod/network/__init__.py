"""Physical network models that explain gene knockouts."""
