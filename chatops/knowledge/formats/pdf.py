"""Reads a PDF's text, under the headings that its bookmarks give."""

import unicodedata
from collections import defaultdict

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from ..document import Document, Unreadable
from .outline import Outline

MAX_PAGES = 2000


def read_pdf(data: bytes) -> Document:
    """PDFium is not thread-safe, so only child processes call this."""
    try:
        with pdfium.PdfDocument(data) as pdf:
            return _read(pdf)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable("it is protected by a password") from None
        raise


def _read(pdf: pdfium.PdfDocument) -> Document:
    if len(pdf) > MAX_PAGES:
        raise Unreadable(f"it is over the limit of {MAX_PAGES:,} pages")
    headings = defaultdict[int, dict[str, int]](dict)
    for bookmark in pdf.get_toc():
        if target := bookmark.get_dest():
            headings[target.get_index()][bookmark.get_title().strip()] = bookmark.level + 1
    outline, scanned = Outline(), 0
    for number, page in enumerate(pdf):
        # PDFium puts U+FFFE where it has joined a word that was broken at a hyphen.
        text = unicodedata.normalize("NFKC", page.get_textpage().get_text_range().replace("\ufffe", "-"))
        scanned += not text.strip() and any(page.get_objects())
        for line in text.splitlines():
            if level := headings[number].pop(line.strip(), 0):
                outline.start_heading(level)
                outline.write(line)
                outline.end_heading()
            else:
                outline.write(f"{line}\n")
        page.close()
    document = Document(outline.finish())
    if not document.text:
        raise Unreadable("it holds no text; a scanned PDF needs OCR first")
    if scanned:
        document.caveat = f"there is no text on {scanned} of its {len(pdf)} pages; scanned pages need OCR first"
    return document
