"""The `chatops` command."""
