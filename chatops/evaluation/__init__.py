"""Runs a file of conversations against real models, and judges the replies."""
