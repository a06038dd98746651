"""Turns what people and models write into values, or refuses in a sentence."""

from .cities import City
from .interpreter import Interpreter

__all__ = ["City", "Interpreter"]
