"""The HTTP API, through which a workflow engine uses the Say block."""
