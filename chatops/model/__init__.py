"""Chat Completions endpoints, and the embedded model that stands in for one."""
