"""Discord: slash commands, mentions and replies."""
