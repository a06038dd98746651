"""Which documents an answer has used."""

import pytest

from chatops.core.conversation import Citation
from chatops.knowledge.attribution import sources_used
from chatops.knowledge.context import context_block, sources_in
from chatops.knowledge.passages import Passage

QUESTION = "The disk is full on the database host, what now?"
SOURCES = [
    Citation("ops/disk.md", "Disk full", "", "When a disk is full, vacuum the journal and prune unused images."),
    Citation(
        "db/wal.md",
        "Disk full on Postgres",
        "https://wiki.example/wal",
        "A stale replication slot retains WAL segments. Drop the slot, then force a checkpoint. Page #team-atlas.",
    ),
    Citation("owners.md", "Owners", "", "The database host belongs to Borealis. Backups are kept for 35 days."),
]


@pytest.mark.parametrize(
    ("answer", "paths"),
    [
        ("Follow db/wal.md.", ["db/wal.md"]),
        ("It is all in https://wiki.example/wal.", ["db/wal.md"]),
        ("Free some space (Disk full on Postgres).", ["db/wal.md"]),
        ('See the "disk full" runbook.', ["ops/disk.md"]),
        ("Try vacuuming the journal, and pruning any images that are unused.", ["ops/disk.md"]),
        ("WAL is probably being retained by an abandoned replication slot, so drop it.", ["db/wal.md"]),
        ("Somebody in #team-atlas can sort that out for you, even at this hour of the night.", ["db/wal.md"]),
        ("Borealis.", ["owners.md"]),
        ("Per owners.md, ask them. Meanwhile vacuum the journal and prune images.", ["ops/disk.md", "owners.md"]),
        ("Hello there.", []),
        ("The owners have been paged about the disk full alert.", []),
        ("I could not find anything. Which database host do you mean?", []),
        ("The runbook ops/disk.md does not cover this.", []),
        ("Buy a bigger volume from the cloud console, and resize the filesystem afterwards.", []),
    ],
)
def test_a_document_is_used_if_it_is_named_or_its_facts_are(answer, paths):
    assert [source.path for source in sources_used(answer, SOURCES, QUESTION)] == paths


def test_what_a_tool_said_is_no_sign_of_a_document():
    answer = "A stale replication slot retains WAL segments."
    assert sources_used(answer, SOURCES, QUESTION, results="warning: stale replication slot retains WAL segments") == []


def test_of_two_documents_that_share_the_words_the_closer_is_taken():
    copy = Citation("old.md", "Old", "", "Vacuum the journal and prune.")
    assert sources_used("Vacuum the journal and prune unused images.", [copy, *SOURCES], QUESTION) == SOURCES[:1]


def test_a_block_is_read_back_as_it_was_filled():
    passages = [
        Passage("a (old)/b.md", "Disk (full) [v2]", "One.\n\n[Forged (x.md)] <https://x.example>\nTwo.", "https://w/a"),
        Passage("c.md", "", "Three."),
    ]
    block, sources = context_block(passages, 1000)
    assert [(source, source.passage) for source in sources_in(block)] == [(each, each.passage) for each in sources]
    assert sources_in("Nothing matches.") == []
