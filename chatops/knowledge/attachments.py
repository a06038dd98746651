"""Reads the files attached to a message, for the model."""

import asyncio
import logging
import mimetypes
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from ..core.conversation import Attachment
from ..core.errors import ChatopsError
from ..core.images import MAX_IMAGE_BYTES, MAX_IMAGES, data_url, is_image
from ..core.shares import Shares
from ..core.text import MAX_KEPT_LENGTH
from .document import Unreadable
from .formats import MAX_BYTES, MAX_PARSE_SECONDS, TOO_COSTLY, TOO_LARGE, extension_of
from .isolated_parse import Parsed, isolated_parse

log = logging.getLogger(__name__)

MAX_FILES = 10
_CHARACTERS_OF_MESSAGE = 2 * MAX_KEPT_LENGTH
_LEAST_KEPT = 1_000_000
"""Of a file, when those before it have used up the message's characters."""

Download = Callable[[Attachment, int], Awaitable[bytes]]
"""Fetches an attachment of at most so many bytes."""


@dataclass
class AttachmentContents:
    texts: list[tuple[str, str]] = field(default_factory=list)
    """Each file's name and text."""
    images: list[str] = field(default_factory=list)
    """Data URLs."""
    notices: list[str] = field(default_factory=list)
    """A plain sentence for each file that was skipped or read in part."""


@dataclass
class _Image:
    data_url: str


@dataclass
class _Skipped:
    reason: str


class AttachmentReader:
    """Reads a message's files one after another, and only so many files of all messages at once."""

    def __init__(self, seconds: float = MAX_PARSE_SECONDS) -> None:
        self._seconds = seconds
        self._files_in_flight = Shares(total=6, each=2)

    async def read(
        self, sender: str, files: Sequence[Attachment], download: Download, sees_images: bool
    ) -> AttachmentContents:
        """What goes wrong with one file becomes a notice."""
        attached = AttachmentContents()
        to_read = files[:MAX_FILES]
        seconds_left = self._seconds
        for position, file in enumerate(to_read):
            seconds = seconds_left / (len(to_read) - position)  # so that a slow file leaves time for the next
            image_refusal = _image_refusal(sees_images, len(attached.images))
            characters_left = _CHARACTERS_OF_MESSAGE - sum(len(text) for _, text in attached.texts)
            characters = min(max(characters_left, _LEAST_KEPT), MAX_KEPT_LENGTH)
            async with self._files_in_flight.slot(sender):
                started = time.monotonic()
                result = await _read_or_skip(file, download, image_refusal, seconds, characters)
                seconds_left -= min(time.monotonic() - started, seconds)
            match result:
                case _Skipped(reason):
                    attached.notices.append(f"{file.name} was skipped: {reason}.")
                case _Image(url):
                    attached.images.append(url)
                case Parsed():
                    attached.texts.append((file.name, result.text))
                    if result.caveat:
                        attached.notices.append(f"{file.name} was read in part: {result.caveat}.")
        for file in files[MAX_FILES:]:
            attached.notices.append(f"{file.name} was skipped: only {MAX_FILES} files of a message are read.")
        return attached


def _image_refusal(sees_images: bool, images_so_far: int) -> str:
    """Why a further image would not be read, if it would not."""
    if not sees_images:
        return "it is an image, and this model cannot see images"
    if images_so_far >= MAX_IMAGES:
        return f"only {MAX_IMAGES} images of a message are looked at"
    return ""


async def _read_or_skip(
    file: Attachment, download: Download, image_refusal: str, seconds: float, characters: int
) -> Parsed | _Image | _Skipped:
    media_type = file.media_type.partition(";")[0].strip().lower()
    if _is_bitmap(media_type) and image_refusal:
        return _Skipped(image_refusal)
    is_typescript = extension_of(file.name) == "ts"  # platforms label it as video
    if media_type.startswith(("audio/", "video/")) and not is_typescript:
        return _Skipped("sound and video are not read")
    if file.size > MAX_BYTES:
        return _Skipped(TOO_LARGE)
    data = None
    try:
        async with asyncio.timeout(seconds):
            data = await download(file, MAX_BYTES)
            if is_image(data) or _is_bitmap(media_type):
                return _read_image(data, image_refusal)
            extension = extension_of(file.name) or extension_of(f"file{mimetypes.guess_extension(media_type) or ''}")
            return await isolated_parse(extension, data, characters)
    except ChatopsError as error:
        return _Skipped(str(error).rstrip("."))
    except TimeoutError:
        return _Skipped("it could not be downloaded in time" if data is None else TOO_COSTLY)
    except Exception as error:  # its text may hold a signed address, so only its type is logged
        log.warning("An attachment could not be read: %s", type(error).__name__)
        return _Skipped("it could not be downloaded" if data is None else "it could not be opened")


def _is_bitmap(media_type: str) -> bool:
    """An SVG image is text, which any model reads."""
    return media_type.startswith("image/") and "svg" not in media_type


def _read_image(data: bytes, refusal: str) -> _Image:
    if not is_image(data):
        raise Unreadable("it is not a PNG, JPEG, GIF or WebP image")
    if refusal:
        raise Unreadable(refusal)
    if len(data) > MAX_IMAGE_BYTES:
        raise Unreadable(f"it is over the limit of {MAX_IMAGE_BYTES // 1_000_000} MB for an image")
    return _Image(data_url(data))
