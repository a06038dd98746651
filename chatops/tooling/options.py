"""The options that any tool takes: who may use it, and how it runs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

Function = Callable[..., Any]


class Options(TypedDict, total=False):
    roles: Sequence[str] | None
    """Who may ask. None is everybody."""
    approvers: Sequence[str] | Callable[..., Sequence[str] | None] | None
    """Who, other than the asker, must agree: roles, or a function of the arguments that it names."""
    restricted: bool
    """Nobody is offered the tool until it has `roles` or `approvers`, as from chatops.toml."""
    guarded_as: str
    """Another tool's name. The roles, approvers and channels that chatops.toml gives that one hold for this one too."""
    confirm: bool
    """The asker agrees to the exact arguments first."""
    read_only: bool
    """The tool changes nothing, so it may run unattended, and again after a time-out."""
    private: bool
    """The result and the answer go to the asker alone."""
    timeout: float
    """In seconds."""
    background: bool
    """The thread is free while the tool runs."""
    always: bool
    """The model is offered the tool however many there are."""
    describe: Function | None
    """Says on a card what the call will do: a function of the arguments that it names, which changes nothing."""


OPTION_NAMES = tuple(Options.__annotations__)


def role_names(roles: Iterable[str]) -> tuple[str, ...]:
    if isinstance(roles, str):
        return (roles,)
    if isinstance(roles, set | frozenset):
        roles = sorted(roles)  # a set's order differs between processes
    names = tuple(roles)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("roles are named by strings")
    return names
