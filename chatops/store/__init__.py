"""The database: turns, the audit and usage."""
