import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatops.core.views.first_view import first_view

LIMIT = 12_000
WORDS = [
    "cache",
    "queue",
    "order",
    "basket",
    "price",
    "user",
    "shard",
    "index",
    "token",
    "route",
    "worker",
    "batch",
    "render",
    "upload",
    "export",
    "sync",
]


def chatter(count, seed=0):
    """Lines that all differ, so that dropping repeats does not make room."""
    pick = random.Random(seed).choice
    return [" ".join(pick(WORDS) for _ in range(8)) for _ in range(count)]


def stamped(lines, form="%Y-%m-%dT%H:%M:%S.123Z"):
    start = datetime(2026, 3, 4, 14, 0, tzinfo=UTC)
    return "\n".join(f"{start + timedelta(seconds=second):{form}} {line}" for second, line in enumerate(lines))


# Each is a report as its tool prints it. The lines marked with ">>" must be shown.
REPORTS = {
    "python": """>>Traceback (most recent call last):
  File "/usr/lib/python3.12/site-packages/flask/app.py", line 880, in dispatch
    return view()
>>  File "/app/pay.py", line 41, in charge
    total = cart["total"]
>>KeyError: 'total'""",
    "pytest": """>>_______________ test_refund[eur] _______________
    def test_refund(currency):
>>>       assert refund(currency) == 5
>>E       assert 4 == 5
>>tests/test_pay.py:12: AssertionError""",
    "java": """>>java.lang.IllegalStateException: pool is closed
>>\tat com.shop.Pool.take(Pool.java:88)
"""
    + "".join(f"\tat org.springframework.web.{word}.Filter.run(Filter.java:1)\n" for word in WORDS * 3)
    + """>>Caused by: java.net.ConnectException: db-1
>>\tat com.shop.Db.open(Db.java:17)""",
    "go test": """>>--- FAIL: TestRetry (0.02s)
>>    retry_test.go:31: got 2 attempts, want 3""",
    "go panic": """>>panic: runtime error: index out of range [3] with length 3
goroutine 1 [running]:
main.pick(...)
>>\t/src/shop/pick.go:14 +0x1d""",
    "go vet": ">>pkg/api/server.go:77:2: undefined: handleQuote",
    "rust": """>>error[E0382]: borrow of moved value: `name`
>> --> src/lib.rs:9:20""",
    "gcc": """>>src/net.c:120:9: error: 'fd' undeclared (first use in this function)
>>make[2]: *** [Makefile:44: net.o] Error 1""",
    "linker": ">>main.c:(.text+0x1a): undefined reference to `ssl_open'",
    "tsc": ">>src/app.ts(14,7): error TS2322: Type 'string' is not assignable to type 'number'.",
    "eslint": """>>/repo/src/cart.js
>>  12:5  error  'total' is never reassigned  prefer-const
>>✖ 1 problem (1 error, 0 warnings)""",
    "ruff": ">>shop/pay.py:3:8: F401 `os` imported but unused",
    "ruff, in full": """>>F841 Local variable `total` is assigned to but never used
>>  --> shop/pay.py:9:5""",
    "golangci": ">>pkg/api/quote.go:21:6: func `oldQuote` is unused (unused)",
    "prettier": """>>[warn] src/cart.js
>>[warn] Code style issues found in the above file. Run Prettier with --write to fix.""",
    "jest": """>>  ● cart › adds tax
>>    Expected: 120
>>    Received: 100""",
    "mocha": """>>  1 failing
>>  1) cart adds tax:
>>     AssertionError [ERR_ASSERTION]: 100 == 120""",
    "playwright": ">>  1) [chromium] › cart.spec.ts:8:5 › adds tax ─────────",
    "tap": ">>not ok 14 - parses an empty header",
    "rspec": """>>     Failure/Error: expect(total).to eq 5
>>rspec ./spec/cart_spec.rb:7 # Cart adds tax""",
    "maven": ">>[ERROR] Tests run: 12, Failures: 1, Errors: 0, Skipped: 0",
    "gradle": """>>CartTest > addsTax() FAILED
>>* What went wrong:
>>Execution failed for task ':shop:test'.""",
    "dotnet": ">>  Failed Shop.CartTests.AddsTax [12 ms]",
    "ctest": ">> 7/30 Test  #7: cart_test ...........***Failed    0.31 sec",
    "php": ">>PHP Fatal error:  Uncaught TypeError: add() in /app/cart.php:12",
    "npm": ">>npm ERR! code ERESOLVE",
    "apt": ">>E: Unable to locate package libfoo-dev",
    "docker": '>>#12 4.120 E   assert 4 == 5\n>>ERROR: failed to solve: process "/bin/sh -c make" did not complete',
    "terraform": """>>│ Error: Unsupported argument
>>│   on main.tf line 12, in resource "aws_s3_bucket" "logs":""",
    "sphinx": ">>docs/cart.rst:14: WARNING: undefined label: 'tax'",
    "git diff": ">>diff --git a/go.sum b/go.sum",
    "shell": ">>./deploy.sh: line 9: helmfile: command not found",
    "kernel": ">>kernel: Out of memory: Killed process 812 (java)",
    "klog": ">>E0304 14:02:11.000123       1 reflector.go:150] watch of pods ended",
    "events": ">>  Warning  BackOff  2m (x40 over 9m)  kubelet  Back-off restarting container app",
    "nginx": '>>10.0.0.7 - - "GET /checkout HTTP/1.1" 502 157',
    "logfmt": '>>level=error msg="lease lost" holder=db-2',
    "pino": '>>{"level":50,"msg":"lease lost"}',
    "a status in JSON": '>>  "status" : 500,',
    "errno": ">>  code: 'ENOENT',",
    "signal": ">>worker 3 received SIGSEGV",
    "JSON lines": '>>{"severity":"CRITICAL","message":"lease lost"}',
}


@pytest.mark.parametrize("kind", REPORTS)
def test_a_report_in_the_middle_is_shown(kind):
    report = REPORTS[kind].split("\n")
    passing = [f"test_{word}_raises_error_{line[:20]} PASSED" for word in WORDS for line in chatter(5)]
    log = stamped([*chatter(200), *passing, *(line.removeprefix(">>") for line in report), *chatter(200, seed=1)])
    view = first_view(log, 4000)
    assert [line for line in report if line.startswith(">>") and line[2:] not in view] == []


def test_a_text_that_fits_is_unchanged():
    text = "\x1b[31mred\x1b[0m\r\n" * 800
    assert first_view(text, len(text)) == text


def test_an_error_keeps_its_surroundings_count_and_times_and_the_log_its_end():
    lines = [f"\x1b[32mINFO\x1b[0m served request {number:x} in {number % 90}ms" for number in range(4096, 7096)]
    lines[100:2100:10] = [f"ERROR upstream 10.0.0.{number} timed out" for number in range(200)]
    lines[2500:2503] = ["INFO reloading the pool", "FATAL the pool has no connections", "INFO draining"]
    view = first_view(stamped([*lines, "INFO bye"]), LIMIT)
    assert "2026-03-04T14:01:40.123Z ERROR upstream 10.0.0.0 timed out [200 times, last at 2026-03-04T14:34:50]" in view
    assert "reloading the pool\n2026-03-04T14:41:41.123Z FATAL the pool has no connections\n14:41:42 INFO drain" in view
    assert view.endswith("INFO bye")
    assert "\x1b" not in view and view.count("timed out") == 1 and view.count("served request") < 10


def test_errors_that_differ_in_their_code_are_distinct():
    lines = [f"ERROR charge gave status={503 if number != 700 else 401}" for number in range(1500)]
    view = first_view(stamped(lines), LIMIT)
    assert "status=401" in view and "status=503 [1499 times" in view


@pytest.mark.parametrize(("usual", "odd"), [("status=200", "status=500"), ("failed: 0", "failed: 2")])
def test_a_number_can_make_an_error_of_a_usual_line(usual, odd):
    lines = [f"batch {number} done, {odd if number == 700 else usual}" for number in range(1500)]
    assert odd in first_view(stamped(lines), LIMIT)


def test_the_one_fatal_outweighs_thousands_of_distinct_errors():
    lines = [f"ERROR {line}" for line in chatter(1500)]
    lines[800] = "FATAL the disk is gone"
    view = first_view(stamped(lines), LIMIT)
    assert "FATAL the disk is gone" in view and "more distinct lines with errors are not shown" in view


def test_an_assertion_does_not_drown_in_the_errors_of_the_code_under_test():
    logged = [f"    logger.go:130: ERROR server {line}" for line in chatter(1500)]
    report = ["    Error Trace:\t/repo/member_test.go:212", "    Error:\tNot equal:", "    -   3 members", "    +   2"]
    log = [*logged[:700], *report, *logged[700:900], "--- FAIL: TestPromote (4.21s)", *logged[900:]]
    view = first_view(stamped(log), LIMIT)
    assert [line for line in report if line not in view] == []


def test_a_cause_below_many_frames_of_a_library_is_shown_with_its_place():
    frames = [f"\tat org.springframework.{word}.Factory.make(Factory.java:9)" for word in WORDS] * 5
    cause = ["Caused by: the host db.internal is unknown", "\tat com.shop.Db.connect(Db.java:44)"]
    logged = [f"ERROR {word}: {line}" for word in WORDS for line in chatter(20)]
    log = [*logged[:90], "CartTest > loads() FAILED", *frames, *cause, *logged[90:], "done"]
    view = first_view(stamped(log), LIMIT)
    assert "db.internal" in view and "Db.java:44" in view


def test_an_error_keeps_the_file_that_is_named_far_above_it():
    warnings = [f"  7:1  warning  {line}" for line in chatter(600)]
    log = [*warnings[:300], "/repo/lib/price.js", *warnings[300:380], "  31:1  error  no-undef", *warnings[380:]]
    assert "/repo/lib/price.js" in first_view(stamped(log), 4000)


@pytest.mark.parametrize("start", ["Name:  {}", "- apiVersion: v1\n  metadata:\n    name: {}"])
def test_the_one_crashing_pod_is_named_in_text_that_is_no_json(start):
    lines = []
    for number in range(40):
        lines += [start.format(f"web-{number}"), *[f"      - name: {word}\n        value: on" for word in WORDS] * 3]
        lines.append("      reason: CrashLoopBackOff" if number == 23 else "      ready: true")
    assert "web-23" in first_view("\n".join(lines), 2000)


def test_the_room_that_is_left_goes_to_what_came_before_the_failure():
    step = ["##[group]Run exit 1", "##[endgroup]", "##[error]Process completed with exit code 1."]
    log = ["Runner 2", "Issues: read", *chatter(900), "the wrong licence", *chatter(50, seed=1), *step, *chatter(300)]
    view = first_view(stamped(log), LIMIT)
    assert "Issues: read" in view and "wrong licence" in view


def test_a_rare_line_is_shown_though_it_reports_no_error():
    lines = [f"INFO GET /health 200 {number}ms" for number in range(2000)]
    lines[900] = "INFO pool_size set from 50 to 5"
    assert "pool_size set from 50 to 5" in first_view(stamped(lines), LIMIT)


def test_a_line_like_no_other_is_shown_among_hundreds_of_errors():
    errors = [f"ERROR {words} has failed" for words in chatter(900)]
    lines = [line for number, error in enumerate(errors) for line in (f"INFO served request {number}", error)]
    lines.insert(700, "INFO the pool now has one connection")
    assert "the pool now has one connection" in first_view(stamped(lines), LIMIT)


def test_a_failed_step_shows_its_command_and_last_words_and_not_the_errors_of_other_steps():
    harmless = [f"error: {line}" for line in chatter(400)]
    step = ["##[group]Run make check-licences", "##[endgroup]", *chatter(300), "left-pad has the wrong licence"]
    ending = ["##[error]Process completed with exit code 2.", "Post job cleanup.", *chatter(300, seed=2)]
    view = first_view(stamped(["##[group]Run make setup", "##[endgroup]", *harmless, *step, *ending]), 4000)
    assert "Run make check-licences" in view and "wrong licence" in view and "exit code 2" in view


def test_an_error_deep_in_one_long_line_is_shown():
    line = " ".join([*chatter(500), "FATAL: the disk is gone", *chatter(500, seed=1)])
    assert "FATAL: the disk is gone" in first_view(line, LIMIT)


def test_a_table_keeps_its_header_its_odd_row_and_ordinary_rows():
    rows = [f"web-7d9f-{number:05}   1/1   Running   0   3d" for number in range(600)]
    rows[300] = "web-7d9f-00300   0/1   Pending   0   3d"
    view = first_view("\n".join(["NAME   READY   STATUS   RESTARTS   AGE", *rows]), LIMIT)
    assert "NAME   READY" in view and rows[300] in view and view.count("Running") > 100


def test_prose_keeps_its_beginning_and_its_end():
    paragraphs = [" ".join(chatter(20, seed)) for seed in range(40)]
    view = first_view("\n\n".join(paragraphs), LIMIT)
    assert paragraphs[0] in view and paragraphs[1] in view and paragraphs[-1] in view


PARTS = st.sampled_from(
    ["\n", "\r", " ", "error: ", "\x1b[31m", "\x1b", "İ", "12:00:01 ", "x" * 700, "[", "{", '"', "1"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("failed\n" * 150),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner) | inner.map(lambda value: [value] * 9),
    max_leaves=12,
)


@settings(max_examples=25, deadline=None)
@given(st.lists(PARTS, max_size=60).map("".join) | VALUES.map(json.dumps), st.integers(1, 20), st.integers(400, 3000))
def test_no_view_is_over_its_limit(text, times, limit):
    assert len(first_view(text, limit)) <= limit
    assert len(first_view(text * times, limit)) <= limit
