"""Fits a picture to what Teams shows."""

from importlib.util import find_spec

from chatops.core.errors import MissingExtra

_MAX_BYTES = 1 << 20


def fitted_picture(content: bytes, media_type: str) -> tuple[bytes, str]:
    """The picture and its media type."""
    if find_spec("PIL"):
        from .scaling import scaled_to_fit

        return scaled_to_fit(content, media_type, _MAX_BYTES)
    if len(content) > _MAX_BYTES or media_type == "image/webp":
        raise MissingExtra("Showing a WebP, or a picture over 1 MB, in Teams", "tools")
    return content, media_type


def pictures_improvement() -> str | None:
    if find_spec("PIL"):
        return None
    return str(MissingExtra("Teams may not show a tool's picture that is over 1024 pixels. Scaling it down", "tools"))
