import gzip

import pytest

from chatops.knowledge.document import Unreadable
from chatops.knowledge.formats import MAX_BYTES, read
from tests.knowledge.files import PNG, docx, pdf, xlsx

RUNBOOK = "---\ntitle: Café\nurl: https://wiki.test/a\ntags: [x, y]\n---\n# Failover\nPromote the réplica.\n"


COMMANDS = ["ls /var/log/*/app-*.gz  my_old_dir", "echo $[4*1024*1024] | tee -a x", "spec:", "    replicas: 3"]


def outline(document):
    return [(section.level, section.heading) for section in document.sections if section.heading]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "\n".join(["# Failover", *COMMANDS]).encode()),
        ("a.md.GZ", gzip.compress("\n".join(["# Failover", *COMMANDS]).encode())),
        ("a.rst", "\n".join(["Failover", "========", *COMMANDS]).encode()),
        ("a.html", f"<h1>Failover</h1><pre>{'<br>'.join(COMMANDS)}</pre>".encode()),
        ("a.PDF", pdf(["Failover", *COMMANDS], bookmark="Failover", font="Courier")),
        ("a.Docx", docx("Failover", *COMMANDS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_its_headings_and_its_commands_as_written(name, content):
    document = read(name, content)
    assert outline(document) == [(1, "Failover")]
    assert "\n".join(COMMANDS) in document.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(encoding, newline):
    document = read("A.MD", RUNBOOK.replace("\n", newline).encode(encoding))
    assert document == read("a.md", RUNBOOK.encode())
    assert (document.title, document.url, document.keywords) == ("Café", "https://wiki.test/a", "x y")


def test_colour_codes_and_stray_characters_are_dropped():
    assert read("ci.log", b"step \x1b[1;31mfailed\x1b[0m\0 at\xc2\xa0once").text == "step failed at once"


def test_html_follows_its_own_declared_encoding():
    assert read("a.htm", '<meta charset="windows-1251"><p>Привет'.encode("cp1251")).text == "Привет"
    assert read("a.htm", "<p>Привет".encode("utf-16")).text == "Привет"


@pytest.mark.parametrize(
    "text", ["café", "price,£5", "20°C, 5 µs", "don’t “wipe” – 5 €", "São Paulo,Åsa,Ørsted", "„Ein Gruß“, Jörg"]
)
@pytest.mark.parametrize("name", ["a.csv", "a.html"])
def test_windows_1252_is_read_however_short(name, text):
    document = read(name, text.encode("cp1252"))
    assert (document.text, document.caveat) == (text, "")


def test_cells_stay_in_their_columns_below_a_merged_cell():
    rows = "<tr><th>tier<th>host<th>owner"
    rows += "<tr><!-- x --><td rowspan=2>db<td>db1<td rowspan=2>ann<tr><td>db2<tr><td>web<td>w1<td>bo"
    text = read("a.html", f"<table>{rows}</table>".encode()).text
    assert text.endswith("| db | db1 | ann |\n| db | db2 | ann |\n| web | w1 | bo |")


def test_a_text_area_keeps_its_lines():
    assert read("a.html", b"<textarea>cd /srv/cache\n  rm -rf tmp</textarea>").text == "cd /srv/cache\n  rm -rf tmp"


@pytest.mark.parametrize("text", ["café", "zażółć", "障害 ✓"])
@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\xe2\x80"])
def test_a_stray_byte_in_utf8_spoils_only_itself_and_is_reported(text, stray):
    document = read("a.log", text.encode() + stray + b" FATAL")
    assert document.text == f"{text}\N{REPLACEMENT CHARACTER} FATAL"
    assert "UTF-8" in document.caveat


def test_markdown_is_only_cut_at_its_headings():
    source = (
        "---\nowner: team-kestrel\n# no heading\n---\nIntro\n\n"
        '# **Clean** up\\-to [date](b.md)<a name="x"></a>\n\n3. kubectl logs <pod> \\* &amp;  \n\n'
        "   ```sh\n   # not a heading\n   ```\n\nSecond\n------\n<!-- note -->\n<h3 id=c>Third</h3>"
    )
    document = read("a.md", source.encode())
    assert document.text == source
    assert outline(document) == [(1, "Clean up-to date"), (2, "Second"), (3, "Third")]


def test_front_matter_may_be_toml_broken_or_only_a_rule():
    assert read("a.md", b'+++\ntitle = "T"\n+++\nBody').title == "T"
    broken = read("a.md", b"---\ntitle: a: b: [\n---\nBody")
    assert "Body" in broken.text
    assert "front matter" in broken.caveat
    assert "Words" in read("a.md", b"---\nWords\n\n---\nBody").text


def test_rst_is_only_cut_at_its_headings():
    source = (
        "=====\n Top\n=====\n\nrm *.log *.gz C:\\tmp\n\nOne\n===\n::\n\n  x\n  ---\n\n----\n\nTwo\n===\n.. include:: a"
    )
    document = read("a.rst", source.encode())
    assert document.text == source
    assert outline(document) == [(1, "Top"), (2, "One"), (2, "Two")]


def test_a_pdf_keeps_typed_indentation_and_lines_that_end_in_a_hyphen():
    lines = ["spec:", "    image: web", "git checkout release-", "rm -rf tmp"]
    assert read("a.pdf", pdf(lines)).text.splitlines() == lines


@pytest.mark.parametrize("name", ["app.log.2.gz", "app.log.1", "app.gz"])
def test_rotated_logs_are_read_packed_or_not(name):
    assert read(name, gzip.compress(b"one\n") + gzip.compress(b"two")).text == "one\ntwo"
    assert read(name, b"one").text == "one"


def test_a_workbook_gives_a_table_for_each_visible_sheet():
    hosts = [["host", "port", "load"], [], ["db_1*", 5432, 0.1 + 0.2], ["cd /a\nls", 10**12, "007"]]
    document = read("hosts.xlsx", xlsx(Hosts=hosts, Empty=[], Old=[["gone"]], hidden=["Old"]))
    assert (
        document.text
        == "# Hosts\n| host | port | load |\n| db_1* | 5432 | 0.3 |\n| cd /a<br>ls | 1000000000000 | 007 |"
    )
    assert document.title == "hosts"
    assert "hidden sheets" in document.caveat


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", lambda: b"%PDF-1.4 and no more", "damaged"),
        ("a.pdf", lambda: pdf(None), "scanned"),
        ("a.pdf", lambda: pdf(["Secret"], locked=True), "password"),
        ("a.pdf", lambda: pdf(*[None] * 2001), "2,000 pages"),
        ("a.docx", lambda: docx("A", "b")[:60], "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "password"),
        ("a.docx", lambda: docx("A", "b" * 30_000_000), "20 MB when unpacked"),
        ("a.xlsx", lambda: xlsx(A=[["b" * 30_000_000]]), "20 MB when unpacked"),
        ("a.xlsx", lambda: docx("A", "b"), "damaged"),
        ("a.log.gz", lambda: gzip.compress(bytes(10**6)) * 10_000, "20 MB when unpacked"),
        ("a.log.gz", lambda: gzip.compress(b"text")[:-9], "incomplete"),
        ("a.tar.gz", lambda: gzip.compress(bytes(512)), "archive"),
        ("a.txt", lambda: "Перезапустите сервер".encode("cp1251"), "not text in UTF-8"),
        ("a.doc", lambda: b"\xd0\xcf\x11\xe0", "save it as .docx"),
        ("a.md", lambda: PNG, "not text"),
        ("a.html", lambda: bytes(range(256)), "not text"),
        ("a.txt", lambda: b"a" * (MAX_BYTES + 1), "limit of 20 MB"),
    ],
)
def test_an_unreadable_file_gives_the_reason(name, content, reason):
    with pytest.raises(Unreadable, match=reason):
        read(name, content())


def test_scanned_pages_among_others_are_counted():
    assert "1 of its 2 pages" in read("a.pdf", pdf(["Text"], None)).caveat
