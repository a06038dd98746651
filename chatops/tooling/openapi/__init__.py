"""Makes a tool of each operation in an OpenAPI or Swagger description."""

from .api import openapi

__all__ = ["openapi"]
