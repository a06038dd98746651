"""The notes that people have the bot remember, and their retrieval together with the team's documents."""
