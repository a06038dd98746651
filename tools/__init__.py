"""The starter tools, one file per service."""
