"""Slack: mentions, direct messages and `/ask`, by Socket Mode or HTTP."""
