"""Microsoft Teams: channels, group chats and personal chats."""
