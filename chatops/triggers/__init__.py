"""What starts a turn when no person does: hooks and schedules."""

from .check import check_triggers
from .running import running_triggers

__all__ = ["check_triggers", "running_triggers"]
