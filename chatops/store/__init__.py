"""What outlives the process: turns, the audit and usage."""
