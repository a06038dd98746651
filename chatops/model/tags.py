"""Takes tagged blocks, such as reasoning, out of text that arrives in arbitrary chunks."""

import re

_THINK_NAMES = ("think", "thinking", "thought")
THINK_TAGS = (
    *(f"<{spelling}>" for name in _THINK_NAMES for spelling in (name, name.title(), name.upper())),
    "[THINK]",  # Mistral's. In lower case it would be the text of a Markdown link.
)


def _closing_tag(opening_tag: str) -> str:
    return f"{opening_tag[0]}/{opening_tag[1:]}"


def mentions_closing_tag(text: str) -> bool:
    """Of reasoning, also without its last bracket."""
    if "</" not in text and "[/" not in text:
        return False
    return any(_closing_tag(tag)[:-1] in text for tag in THINK_TAGS)


class TaggedBlocks:
    """Passes on the text outside the blocks, holding back what may turn out to be a tag."""

    def __init__(self, *opening_tags: str) -> None:
        """Each is in angle or square brackets."""
        self._tags = [*opening_tags, *map(_closing_tag, opening_tags)]
        self._tag = re.compile("|".join(map(re.escape, self._tags)))
        self._held = ""  # what may be the start of a tag
        self._blank = ""  # the white space before the first word
        self._started = False  # a word has been passed on
        self._inside = False  # of a block
        self._line_open = False  # what was passed on does not end with a line break
        self._trim = False  # the white space after a block is being dropped
        self._in_fence = False
        self._line: list[str] = []
        """The pieces of the line that is being passed on."""
        self.blocks: list[list[str]] = []
        """The pieces of each block's content."""

    def opens(self, in_code: bool) -> bool:
        """Whether a tag outside any block counts as one."""
        return not in_code

    def closes(self) -> bool:
        """Whether a closing tag ends the last block."""
        return True

    def began_inside(self) -> bool:
        """Whether a closing tag outside any block shows that all the text before it was one."""
        return False

    def keep(self, content: str) -> None:
        self.blocks[-1].append(content)

    def feed(self, text: str) -> str:
        if "<" not in text and "[" not in text and not self._held:
            return self._pass(text)
        text = self._held + text
        shown = []
        start = 0
        for tag in self._tag.finditer(text):
            shown.append(self._pass(text[start : tag.start()]))
            start = tag.end()
            closing = tag[0][1] == "/"
            counts_as_tag = (closing and self.closes()) if self._inside else self.opens(self._in_code())
            if not counts_as_tag:
                shown.append(self._pass(tag[0]))
            elif closing:
                if not self._inside and self.began_inside():
                    shown.clear()
                    self._started = self._line_open = False
                    self.blocks.append([])
                self._inside = False
                self._blank = ""
                self._trim = not self._line_open
            else:
                self._inside = True
                self.blocks.append([])
        last = max(text.rfind("<", start), text.rfind("[", start))
        may_end_in_tag = last >= 0 and any(tag.startswith(text[last:]) for tag in self._tags)
        end = last if may_end_in_tag else len(text)
        self._held = text[end:]
        return "".join(shown) + self._pass(text[start:end])

    def finish(self, whole: bool) -> str:
        """What was held back. Where the text was cut short, that is the start of a tag."""
        held = self._held
        self._held = ""
        return self._pass(held) if whole and not self._inside and len(held) < 3 else ""

    def _pass(self, text: str) -> str:
        if self._inside:
            self.keep(text)
            return ""
        if self._trim:
            text = text.lstrip()
            self._trim = not text
        if not self._started:
            # Leading space waits for a word: it may lead up to a block, or be all that comes.
            if not text or text.isspace():
                self._blank += text
                return ""
            text = self._blank + text
            self._started = True
        if text:
            self._follow_code(text)
            self._line_open = text[-1] != "\n"
        return text

    def _follow_code(self, text: str) -> None:
        """Only a fence outlasts its line, so a stray backtick hides no later tag."""
        self._line.append(text)
        if "\n" in text:
            ended, _, rest = "".join(self._line).rpartition("\n")
            self._in_fence ^= ended.count("```") % 2 == 1
            self._line = [rest]

    def _in_code(self) -> bool:
        in_span = "".join(self._line).count("`") % 2 == 1
        return self._in_fence != in_span


class ThinkTags(TaggedBlocks):
    """Reasoning in the text. Some chat templates put the opening tag in the prompt, so only the closing one comes."""

    def __init__(self, expect_open: bool = False, may_be_quoted: bool = False) -> None:
        """With `may_be_quoted`, the prompt mentions the closing tag, so one in the answer proves nothing."""
        super().__init__(*THINK_TAGS)
        self._may_be_quoted = may_be_quoted
        self.was_open = self._inside = expect_open
        """The response began inside a block."""
        self.must_retract = False
        """Text has been passed on that was reasoning."""
        if expect_open:
            self.blocks.append([])

    def began_inside(self) -> bool:
        if self.blocks or self._may_be_quoted or not self._started:
            return False
        self.was_open = self.must_retract = True
        return True

    def finish(self, whole: bool) -> str:
        never_closed = self.was_open and self._inside and len(self.blocks) == 1
        text = "".join(self.blocks[0]) if never_closed and whole else ""
        if not text.strip() or any(tag[:-1] in text for tag in THINK_TAGS):
            return super().finish(whole)
        # It was the answer after all.
        self.was_open = self._inside = False
        self.blocks.clear()
        return text + super().finish(whole)
