"""The console: the bot in a browser on this machine."""
