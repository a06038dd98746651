"""Inspecting stored turns. It needs the store and the settings, but no platform, tool or model."""
