"""From an incoming message to a finished turn."""
