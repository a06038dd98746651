"""Tests a team's tools through the real engine, with a scripted model."""

from .chat import AsyncChat, Chat
from .conversation import Reply
from .model import ScriptedModel, call

__all__ = ["AsyncChat", "Chat", "Reply", "ScriptedModel", "call"]
