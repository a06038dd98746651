"""The commands that take a team from nothing to a running bot: init, manifest and doctor."""
