from chatops.core.conversation import Citation
from chatops.knowledge.context import context_block
from chatops.knowledge.passages import Passage

PASSAGES = [
    Passage("a.md", "A", "first", "https://x.test/a"),
    Passage("b.md", "B", "second"),
    Passage("a.md", "A", "third", "https://x.test/a"),
]


def test_passages_are_grouped_under_their_documents():
    text, sources = context_block(PASSAGES, 1000)
    assert text == "[A (a.md)] <https://x.test/a>\nfirst\n\nthird\n\n[B (b.md)]\nsecond"
    assert sources == [Citation("a.md", "A", "https://x.test/a"), Citation("b.md", "B")]
    assert [source.passage for source in sources] == ["first\n\nthird", "second"]


def test_only_what_fits_is_a_source():
    for characters in range(60):
        text, sources = context_block(PASSAGES, characters)
        assert len(text) <= characters
        assert [source.path for source in sources] == [path for path in ("a.md", "b.md") if path in text]


def test_the_best_passage_is_cut_rather_than_left_out():
    text, _ = context_block([Passage("a.md", "A", "rm -rf /srv/tmp\n" * 50)], 200)
    assert text.startswith("[A (a.md)]\nrm -rf /srv/tmp\n")
    assert "/srv/tmp\n[… " in text and text.endswith("cut …]\n")
    assert context_block([], 100) == ("", [])
