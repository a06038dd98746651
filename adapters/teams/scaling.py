"""Scales a picture down, with Pillow."""

from io import BytesIO

from PIL import Image, ImageOps

from chatops.core.errors import ChatopsError

_MAX_SIDE = 1024
_MAX_PIXELS = 50_000_000
_SHOWN_FORMATS = ("PNG", "JPEG", "GIF")


def scaled_to_fit(content: bytes, media_type: str, max_bytes: int) -> tuple[bytes, str]:
    """The picture and its media type. Teams takes one over 1024 by 1024, and then may not show it."""
    try:
        with Image.open(BytesIO(content), formats=(*_SHOWN_FORMATS, "WEBP")) as picture:
            if picture.format in _SHOWN_FORMATS and max(picture.size) <= _MAX_SIDE and len(content) <= max_bytes:
                return content, Image.MIME[picture.format]
            if picture.width * picture.height > _MAX_PIXELS:
                raise Image.DecompressionBombError
            return _scaled(picture, max_bytes)
    except Image.DecompressionBombError:
        raise ChatopsError("The picture is too large to be scaled down for Teams.") from None
    except (OSError, ValueError, SyntaxError):
        if len(content) > max_bytes:
            raise ChatopsError("The picture is over Teams' 1 MB, and cannot be read to be scaled down.") from None
        return content, media_type  # Teams may make more of it


def _scaled(original: Image.Image, max_bytes: int) -> tuple[bytes, str]:
    picture = ImageOps.exif_transpose(original).convert("RGBA")
    picture.thumbnail((_MAX_SIDE, _MAX_SIDE), Image.Resampling.LANCZOS)
    if original.format != "JPEG":  # PNG keeps a chart's thin lines sharp
        png = _encoded(picture, "PNG")
        if len(png) <= max_bytes:
            return png, "image/png"
    on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return _encoded(on_white.convert("RGB"), "JPEG"), "image/jpeg"


def _encoded(picture: Image.Image, file_format: str) -> bytes:
    file = BytesIO()
    picture.save(file, file_format)
    return file.getvalue()
