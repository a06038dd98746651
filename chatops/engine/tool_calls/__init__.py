"""Tool calls in chat: the policy on whether one may run, and the built-in tools."""
