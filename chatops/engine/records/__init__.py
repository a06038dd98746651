"""How a stored turn changes: its transitions, its saves while it runs, and its approval cards."""
