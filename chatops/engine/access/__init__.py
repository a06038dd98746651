"""Who asks, where, and with which rights, profile and spending caps."""
