"""One adapter per place where people talk to the bot, found through the `chatops.adapters` entry points."""
