"""Collects a parser's text into sections, keeping the lists, tables, code and links that a model needs."""

from ..document import Section


class Outline:
    def __init__(self) -> None:
        self._sections = [Section()]
        self._pieces: list[str] = []
        self._numbers: list[int | None] = []
        self._link: tuple[int, str] | None = None
        self._fresh = True

    def write(self, text: str) -> None:
        if text.strip() or not self._fresh:
            self._pieces.append(text)
            self._fresh = text.endswith("\n")

    def line(self) -> None:
        """Ends the line, unless nothing has been said on it."""
        self.write("\n")

    def code(self, text: str) -> None:
        self.line()
        self.write(f"```\n{text.rstrip()}\n```\n")

    def start_heading(self, level: int) -> None:
        self._sections[-1].text = self._take()
        self._sections.append(Section(level))

    def end_heading(self) -> None:
        self._sections[-1].heading = " ".join(self._take().split()).rstrip(" ¶")

    def start_list(self, first_number: int | None) -> None:
        self._numbers.append(first_number)

    def end_list(self) -> None:
        self._numbers.pop()
        self.line()

    def item(self) -> None:
        self.line()
        number = self._numbers[-1] if self._numbers else None
        if number is not None:
            self._numbers[-1] = number + 1
        self._pieces.append("  " * min(len(self._numbers) - 1, 8) + ("- " if number is None else f"{number}. "))

    def start_link(self, url: str) -> None:
        """Only an absolute address is of any use in an answer."""
        self._link = (len(self._pieces), url) if url.startswith(("http://", "https://")) else None

    def end_link(self) -> None:
        if self._link:
            start, url = self._link
            if "".join(self._pieces[start:]).strip() != url:
                self.write(f" <{url}>")
        self._link = None

    def finish(self) -> list[Section]:
        self._sections[-1].text = self._take()
        return self._sections

    def _take(self) -> str:
        text, self._pieces, self._fresh = "".join(self._pieces), [], True
        return text.strip("\n").rstrip()
