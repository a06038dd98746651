"""The HTTP side of `chatops serve`."""
