"""The team's documents and people's attachments, read into context."""
