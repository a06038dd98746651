import asyncio
import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatops.adapters.slack.settings import SlackSettings
from chatops.core.redaction import MARK, Redactor, remember, remember_named, secrets_of
from chatops.core.settings.schema import Settings

KNOWN = "c0rrect horse/battery"
redactor = Redactor([KNOWN, "battery-5taple"])
BODY = "Zq7Lm2Xw9Rt4Bv6Nc8Kd3Hf5Jg1Ps0Ya2Ue4Wi"
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}+/\n{BODY}\nQ==\n-----END RSA PRIVATE KEY-----"
# Each is the text before a secret, the secret, and the text after. Tokens are built so that no scanner trips.
SECRETS = [
    *(
        ("Use ", prefix + BODY, ".")
        for prefix in (
            "xoxb-12-",
            "xapp-1-",
            "sk-",
            "sk-ant-api03-",
            "ghp_",
            "github_pat_",
            "glpat-",
            "AIza",
            "sk_live_",
        )
    ),
    ("令牌是", "sk-" + BODY, "。"),
    ('"one\\n', "sk-" + BODY, '"'),
    ("id ", "AKIA" + "Q7LM2XW9RT4BV6NC", ","),
    ("aws_secret_access_key = ", BODY + "/+", "\n"),
    ("", f"MTA{BODY[:23]}.{BODY[:6]}.{BODY}", " is the bot's"),
    ("jwt ", f"eyJ{BODY}.eyJ{BODY * 20}.{BODY}", "."),
    ("key:\n", PEM, "\nDone."),
    ('{"pem": "', PEM.replace("\n", "\\n"), '"}'),
    ("", PEM.partition("\nQ==")[0], "\n\nIt was cut short."),
    ("Authorization: Bearer ", "abc123.def", "\n"),
    ("Authorization: Basic ", "dXNlcjpwdw==", ""),
    ("postgres://bot:", "p@ss:w0rd", "@db:5432/chat"),
    ("redis://:", "plain", "@cache"),
    ("GET https://api.example.com/v1?city=Oslo&api_key=", "abcdef", "&units=si failed"),
    ("https://maps.example.com/?key=", BODY, ""),
    ("https://hooks.slack.com/services/", f"T01/B02/{BODY}", " is the hook"),
    ("password=", "hunter2", ", then retry"),
    ("**Password:** `", "hunter2", "`"),
    ('DB_PASSWORD="', "two words", '"'),
    ('{"password": "', "letmein", '"}'),
    *((before, BODY, "") for before in ("token: ", "X-API-Key: ", "STRIPE_KEY=", "/weather?appid=", "Uid=a;Pwd=")),
    ("mysql --password ", "hunter22", " db"),
    ("My password is ", "hunter22", "."),
    *(
        (before, "Zk4-plum-9917", " https://ci")
        for before in ("curl -u deploy:", "curl -s \\\n  --user=a:", "curl -sSu a:")
    ),
    *(
        (before, "swordfish", " db")
        for before in ("mysql -u root -p", "tool --password ", "redis-cli -a ", "sshpass -p ")
    ),
    ("> Cookie: ", "sid=abc123; theme=dark", "\n> Accept: */*"),
    ("curl -H 'cookie: ", "sid=abc123", "' https://ci"),
    ("Set-Cookie: sid=", "abc123==", "; Path=/; HttpOnly"),
    ("machine ci.example.com\n  login bot\n  password ", "swordfish", "\n"),
    ("CREATE USER a IDENTIFIED BY '", "two words", "';"),
    ("- name: DB_PASSWORD\n  value: ", "hunter2", "\n"),
    ("DB_PASS=", "4711", ""),
    *(
        (before, "Adm1n#27", "")
        for before in ("pw is ", "the password's ", "creds are admin / ", "htpasswd -b file al ")
    ),
    ("rabbitmqctl add_user bob ", "swordfish", "\n"),
    ('["--password", "', "swordfish", '"]'),
    ("The password for the staging db is ", "swordfish", ", I think."),
    ("I changed the password to ", "Zk4-plum-9917", " today."),
    ("Log in with password ", "Tr0ub4dor&3", "."),
    ('The passphrase is "', "correct horse", '".'),
    ("cursor=", "ghp_" + BODY, ""),
    ("STATUS_PAGE_TOKEN=", BODY, ""),
    ("\x1b[32m", "ghp_" + BODY, ""),
    ("gluedghp_", BODY, ""),
    ("data: ", b64encode(KNOWN.encode()).decode(), "\n"),
    ("client-key-data: ", b64encode(PEM.encode()).decode(), "\n"),
    ("(", KNOWN, ")"),
    ("?q=", quote(KNOWN, safe=""), "&"),
    ("?q=", quote_plus(KNOWN), "&"),
    ("overlapping: ", KNOWN + "-5taple", ""),
]
JWT = f"eyJ{BODY}.eyJ{BODY}.{BODY}"
CURSOR_NAMES = ["next_page_token", "nextToken", "pageToken", "continue", "cursor", "endCursor", "ContinuationToken"]
PROSE = [
    "tests_pass=412 first_pass=done PARTITION_KEY=tenant-4711-eu-west-1a max_token=40960000 failed_password=412",
    f"CACHE_KEY={BODY} IDEMPOTENCY_KEY={BODY} STRIPE_PUBLISHABLE_KEY=pk_live_{BODY}",
    "My password is expired. The password for the db is in the vault, and the password was changed yesterday.",
    "The password is case-sensitive. The password is base64-encoded. Send the password to ops@example.com.",
    "Use the --password flag, or psql --password orders. Run mysql -p orders, mkdir -p a/b and docker run -u 10:10.",
    "The cookie: a small file. Cookie: name=<value>. Log in with password authentication.",
    f'Link: <https://api.example.com/things?token={JWT}>; rel="next"',
    "The password is required. Pass --token first. SORT_KEY=created2024, and the API key: see the vault.",
    "The task-force-for-disk-pressure-2024 uses sk-learn-and-other-python-tools.",
    "Send a Bearer token, or use bearer authentication. The token: expired. Password: required.",
    "password=$DB_PASSWORD token=<your-token> api_key={{ key }} password: ******** api_key=YOUR_API_KEY",
    'password = os.environ["PASSWORD"]; connect(password=password, token=settings.token)',
    "secret: alertmanager-k8s-main\nsecretName: tls-2024\nkey: node-role\nmax_tokens=4096 PWD=/home/ops",
    '{"next_page_token": "Zq7Lm2Xw9Rt4", "nextPageToken": "Zq7Lm2Xw9Rt4", "password": "must be longer"}',
    "http://db:5432/x, ssh://git@host:22/repo, postgres://bot:${PASSWORD}@db and ops@example.com",
    "commit 3f2a9c1e5b7d4f6a8c0e2b4d6f8a0c2e4b6d8f0a, id 123e4567-e89b-12d3-a456-426614174000, ASIA-PACIFIC",
    "It opens with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
    '{"ServiceToken": "arn:aws:secretsmanager:us-east-2:012345678901:secret:db-AbC123"}',
    "The file starts with -----BEGIN PRIVATE KEY----- and ends alike.\n\n| a |\n|-----|",
]
FRAGMENTS = [
    *(part for case in SECRETS for part in case if len(part) < 300),
    *(" ", "\n", '"', "\\", "@", "=", ":", "/", "-", "sk-", "eyJ", "token", "Bearer ", "://", "-----", MARK, KNOWN[:9]),
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join)
seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


def streamed(text, size):
    stream = redactor.stream()
    return "".join(stream.feed(text[at : at + size]) for at in range(0, len(text), size)) + stream.finish()


def assert_streams_alike(text, size):
    assert streamed(text, size) == redactor.redact(text)


@pytest.mark.parametrize(("before", "secret", "after"), SECRETS, ids=range(len(SECRETS)))
def test_secrets_are_replaced_however_they_are_cut(before, secret, after):
    assert redactor.redact(before + secret + after) == before + MARK + after
    for size in range(1, 12):
        assert_streams_alike(before + secret + after, size)


@pytest.mark.parametrize("filler", ["All is well.\n", "✓ déjà vu \udc80 😀\n"], ids=["ASCII", "other characters"])
def test_secrets_are_replaced_within_and_at_the_end_of_a_long_text(filler):
    opening = filler * 60
    for before, secret, after in SECRETS:
        for ending in ("", "\n" + opening):
            assert redactor.redact(opening + before + secret + after + ending).startswith(opening + before + MARK)


@pytest.mark.parametrize("text", PROSE)
def test_prose_is_left_alone(text):
    assert redactor.redact(text) == streamed(text, 1) == text


def test_runbooks_are_left_alone(data):
    pages = [path.read_text("utf-8") for path in (data / "runbooks").rglob("*.md")]
    assert len(pages) > 100
    assert [streamed(page, 5) for page in pages] == pages


@seeded
@given(texts, st.integers(1, 20))
def test_a_stream_gives_what_the_whole_text_gives(text, size):
    assert_streams_alike(text, size)


@seeded
@given(texts)
def test_redacting_twice_changes_nothing(text):
    once = redactor.redact(text)
    assert redactor.redact(once) == once


def test_ordinary_chunks_pass_unchanged():
    chunks = ["Hel", "lo wor", "ld, this is", " a task", " to fix", " the token", " bucket", " on http://", "db.", " "]
    stream = redactor.stream()
    assert [stream.feed(chunk) for chunk in chunks] == chunks
    assert stream.finish() == ""


def test_json_keeps_its_shape():
    value = {"a": [1, None, f"is {KNOWN}"], "db": {"password": "hunter2", "user": "bot"}, KNOWN: True, 4: "x"}
    redacted = {"a": [1, None, f"is {MARK}"], "db": {"password": MARK, "user": "bot"}, MARK: True, 4: "x"}
    assert redactor.redact_json(value) == redacted


def test_a_remembered_secret_reaches_a_stream_under_way():
    stream = redactor.stream()
    assert stream.feed("It is ") == "It is "
    remember("l3arnt-at-run-time")
    remember("test")
    assert stream.feed("l3arnt-at-run-time, in a test.") == f"{MARK}, in a test."


def test_secrets_of_the_settings():
    environment = {
        "AZURE": "azure-0001",
        "PAGERDUTY_TOKEN": "pager-0002",
        "PGPASSWORD": "pg-pass-0003",
        "CACHE": "redis://:cache-0004@cache",
        "TEST_KEY": "test",
        "SSH_KEY": "/home/ops/.ssh/id_ed25519",
        "TOKEN_URL": "https://login.example.com/token",
        "KEYBOARD": "us-intl-2",
        "MAX_TOKENS": "100000",
        "TOKENIZERS_PARALLELISM": "false",
    }
    headers = {"Authorization": "Bearer header-0005", "X-Title": "ops-bot-1"}
    found = secrets_of(
        Settings(
            environment=environment,
            openai_api_key="unused",
            platform_settings={"slack": SlackSettings(slack_signing_secret="signing-0006")},
            database_url="postgresql://bot:db%40pass7@db/chat",
            models={"azure": {"key_env": "AZURE", "headers": headers}},
        )
    )
    assert found == {
        *("azure-0001", "pager-0002", "pg-pass-0003", "cache-0004", "header-0005", "signing-0006"),
        *("db%40pass7", "db@pass7"),
    }


def test_a_known_secret_may_be_a_plain_word_of_eight_letters():
    own = Settings(api_token="sesamoid", hook_token="short", database_url="postgresql://bot:swordfish@db/chat")
    assert secrets_of(own) == {"sesamoid", "swordfish"}
    remember("zugzwang")
    remember_named({"X-Api-Key": "quixotry", "X-Auth-Mode": "interactive", "SSH_KEY": "/home/ops/key"})
    assert redactor.redact("zugzwang quixotry interactive /home/ops/key") == f"{MARK} {MARK} interactive /home/ops/key"


async def test_small_inputs_stay_on_the_loop():
    others = asyncio.create_task(asyncio.sleep(0))
    assert await redactor.redact_async(f"is {KNOWN}") == f"is {MARK}"
    assert await redactor.redact_json_async({"password": ["hunter2"]}) == {"password": [MARK]}
    assert await redactor.redact_bytes_async(b"password=hunter2") == f"password={MARK}".encode()
    assert not others.done()
    await others


async def test_a_large_input_does_not_keep_a_smaller_one_waiting():
    line = "a line of the log, password=hunter2\n"
    large = asyncio.create_task(redactor.redact_async(line * 20_000))
    await asyncio.sleep(0)
    assert await redactor.redact_json_async([line] * 500) == [redactor.redact(line)] * 500
    assert not large.done()
    assert await large == redactor.redact(line) * 20_000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_a_text_file_keeps_its_encoding(encoding):
    text = "Grüße, password=hunter2\r\n" * 1000
    assert await redactor.redact_bytes_async(text.encode(encoding)) == text.replace("hunter2", MARK).encode(encoding)


async def test_a_binary_file_is_left_whole():
    content = b"\x89PNG\r\n\x1a\n\0\0 password=hunter2"
    assert await redactor.redact_bytes_async(content) == content


@pytest.mark.parametrize("name", CURSOR_NAMES)
@pytest.mark.parametrize("cursor", [JWT, BODY * 9 + "==", f"{BODY}-sk-{BODY}"], ids=["jwt", "base64", "chance"])
def test_cursors_stay(name, cursor):
    assert redactor.redact_json({name: cursor}) == {name: cursor}
    for text in (json.dumps({name: cursor}), f'Link: </things?a=1&{name}={cursor}>; rel="next"', f"{name}: {cursor}"):
        assert redactor.redact(text) == streamed(text, 3) == text


async def test_a_cursor_goes_back_under_any_name():
    results = [json.dumps({"next_page_token": JWT})]
    arguments = {"token": JWT, "password": "hunter22"}
    assert await redactor.redact_arguments(arguments, results) == {"token": JWT, "password": MARK}
    assert await redactor.redact_arguments(arguments, []) == {"token": MARK, "password": MARK}


async def test_large_arguments_leave_the_loop_free():
    others = asyncio.create_task(asyncio.sleep(0))
    redacted = await redactor.redact_arguments({"script": "login password=hunter2\n" * 2000}, [])
    assert others.done()
    assert redacted == {"script": f"login password={MARK}\n" * 2000}


@pytest.mark.parametrize("opening", ["password=", "ghp_", "Bearer ", "Cookie: a=", f"eyJ{BODY}.", PEM[:32]])
def test_a_secret_longer_than_a_piece_is_removed_whole(opening):
    text = f"{opening}{BODY * 600}< the end"
    assert redactor.redact(text).endswith(f"{MARK}< the end")
    assert redactor.redact(text) == streamed(text, 1000)
    assert len(redactor.redact(text)) < 40


def test_pieces_give_what_each_line_gives():
    lines = ["".join(case) + "\n;\n" for case in SECRETS if "-----" not in case[1]] * 10
    assert redactor.redact("".join(lines)) == "".join(map(redactor.redact, lines))


def test_inputs_that_invite_backtracking_end():
    assert redactor.redact("eyJ." * 100_000) == "eyJ." * 100_000
    assert redactor.redact(f"token={'ab-' * 60}!") == f"token={'ab-' * 60}!"
