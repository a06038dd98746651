"""URLs and email addresses."""

from .refusal import Refusal


def read_url(text: str) -> str:
    url = text.strip().removeprefix("<").removesuffix(">")
    if not _is_http_url(url):
        raise Refusal(text, "is not a URL that starts with http:// or https://")
    return url


def _is_http_url(url: str) -> bool:
    from pydantic import AnyHttpUrl

    # Pydantic mends "http:/x" and spaces as a browser does. The tool gets the text, so it must need no mending.
    if not url.lower().startswith(("http://", "https://")):
        return False
    if not url.isprintable() or " " in url or "\\" in url:
        return False
    try:
        AnyHttpUrl(url)
    except ValueError:
        return False
    return True


def read_email(text: str) -> str:
    from pydantic import validate_email

    address = text.strip().removeprefix("mailto:")
    try:
        _, normalized = validate_email(address)
    except ValueError as error:
        _, _, reason = str(error).partition(": ")
        raise Refusal(text, f"is not an email address. {reason.rstrip('.')}") from None
    return normalized
