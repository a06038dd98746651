"""The commands that take a team from nothing to a running bot: init, add, pin, manifest and doctor."""
