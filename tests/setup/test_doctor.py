import json
import os
from contextlib import suppress
from pathlib import Path

import pytest

from chatops.core.errors import ChatopsError
from chatops.core.settings import load_settings
from chatops.setup.doctor import doctor
from tests.fakes.api import FakeApi
from tests.fakes.model import Fails, FakeModel, Says
from tests.fakes.server import free_port
from tests.fakes.team import chatops, write_tools

RESTART = '''
    @tool(roles=["sre"])
    def restart(service: str):
        """Restart a service."""
'''
ROLES = '[roles]\nsre = ["slack:U01"]\n'


def capable(body):
    return Says(calls=[("get_weather", {"location": "Paris"})]) if body.get("tools") else "One, two, three."


@pytest.fixture
def examine(capsys):
    """Gives the lines of the report that are not "ok"."""

    async def examine(toml="", offline=False):
        Path("chatops.toml").write_text(toml)
        passed = False
        with suppress(ChatopsError):
            await doctor(load_settings(), offline)
            passed = True
        examine.out = capsys.readouterr().out
        assert passed == ("FAULT" not in examine.out)
        return [" ".join(line.split()) for line in examine.out.splitlines() if line.startswith(("FAULT", "note"))]

    return examine


@pytest.mark.parametrize("platform_name", ["slack", "discord", "teams"])
async def test_a_sound_set_up_and_then_a_revoked_token(team, platform_name, examine):
    team.configure(RESTART)
    team.model.respond = capable
    team.platform.message_content = True
    assert await examine(ROLES) == []
    assert "streams" in examine.out and "calls tools" in examine.out and "1 tool loaded" in examine.out

    team.platform.revoke()
    [fault] = await examine(ROLES)
    assert fault.startswith(f"FAULT {platform_name}") and f"{platform_name.upper()}_" in fault


async def test_one_run_names_every_fault_and_no_secret(model):
    os.environ.update(OPENAI_API_KEY="sk-wrong-key-0123456789", DATABASE_URL="sqlite:///absent/chatops.db")
    os.environ.update(SLACK_BOT_TOKEN="xoxb-0123456789", SLACK_API_URL=f"http://127.0.0.1:{free_port()}/")
    write_tools(RESTART)
    Path("tools/broken.py").write_text("def (")
    Path("tools/needy.py").write_text("import absent_library")
    Path("knowledge").mkdir()
    Path("knowledge/torn.pdf").write_bytes(b"%PDF-1.4 torn")

    code, out, err = await chatops("doctor")

    assert (code, err.strip()) == (1, "Found 7 faults."), out
    causes = ("broken.py, line 1", "absent_library", "torn.pdf", "'sre'", "absent/chatops.db", "SLACK_APP_TOKEN", "401")
    assert all(cause in out for cause in causes) and "0123456789" not in out


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (["One, two.", "It is sunny."], "did not call a tool"),
        (["One, two.", Fails(400, "tools are not supported")], "CHATOPS_TOOL_PROTOCOL"),
        ([Says(["One, two."])], "in one piece"),
    ],
)
async def test_a_model_that_falls_short(model, examine, script, expected):
    model.script(*script)
    model.respond = capable
    [finding] = await examine()
    assert expected in finding


async def test_a_fallback_does_not_hide_a_broken_model(model, examine):
    model.respond = lambda body: Fails(404, "no such model")
    async with FakeModel(key=None) as spare:
        spare.respond = capable
        [fault] = await examine(f'fallback_model = "spare"\n[models.spare]\nurl = "{spare.url}/v1"')
    assert "no such model" in fault and len(spare.requests) == 2


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ('[channels."slack:C1"]\ntools = ["restrat"]', "matches no tool. Did you mean restart?"),
        ('[tools."billing_*"]\nconfirm = true', '[tools."billing_*"] matches no tool'),
        ('[channels."slack:C1"]\nknowledge = ["payments"]', "knowledge/payments, which does not exist"),
        (
            '[channels."slack:C1"]\nknowledge = ["pay"]\n[channels."slack:C2"]\nknowledge = ["pay/pci"]',
            "keep all of pay",
        ),
        ('[schedules.daily]\ncron = "daily"\nchannel = "slack:C1"\nprompt = "Hi"', "[schedules.daily]"),
    ],
)
async def test_a_name_that_leads_nowhere(examine, toml, expected):
    write_tools(RESTART)
    [fault] = await examine(ROLES + toml, offline=True)
    assert fault.startswith("FAULT") and expected in fault


async def test_offline_needs_no_secret_or_server_and_leaves_nothing(examine, folder):
    operation = {"get": {"operationId": "invoices", "responses": {}}}
    Path("spec.json").write_text(json.dumps({"openapi": "3.0.0", "paths": {"/invoices": operation}}))
    Path("knowledge/payments").mkdir(parents=True)
    Path("knowledge/payments/refunds.md").write_text("# Refunds\nAsk finance.")
    async with FakeApi() as api:
        write_tools(f"""
            billing = openapi("../spec.json", base_url="{api.url}", auth=bearer(env="BILLING_TOKEN"))
            remote = openapi("{api.url}/spec.json")
            files = mcp(url="{api.url}/mcp")
        """)
        toml = f"""
            model = "gpt-6.1-terra"
            fallback_model = "own"
            models.own = {{ url = "{api.url}", key_env = "OWN_KEY", headers = {{ X-Token = "${{GATEWAY}}" }} }}
            channels."slack:C1" = {{ tools = ["billing_*", "files_*"], knowledge = ["payments"] }}
            hooks.alerts.channel = "slack:C1"
        """
        findings = await examine(toml, offline=True)
    assert [finding.split()[0] for finding in findings] == ["note"] * 3 and "files_*" in findings[-1]
    assert "1 tool loaded" in examine.out and "1 document read" in examine.out
    assert not api.requests
    assert {path.name for path in folder.iterdir()} == {"chatops.toml", "knowledge", "spec.json", "tools"}


async def test_a_platform_that_is_half_set_and_one_that_is_out_of_reach(model, examine):
    model.respond = capable
    nowhere = f"http://127.0.0.1:{free_port()}"
    os.environ.update(TEAMS_APP_ID="a", DISCORD_GUILD_IDS="1", DISCORD_BOT_TOKEN="a-token", DISCORD_API_URL=nowhere)
    os.environ["DISCORD_GATEWAY_URL"] = nowhere.replace("http", "ws")
    unreachable, half_set = await examine()
    assert "DISCORD_*_URL" in unreachable and "TEAMS_APP_PASSWORD" in half_set


async def test_each_tool_file_tries_its_own_service(model, examine):
    model.respond = capable
    Path("tools").mkdir()
    Path("tools/billing.py").write_text("async def chatops_doctor(): return 'Billing 2.1 answers.'")
    Path("tools/mail.py").write_text("def chatops_doctor(): raise ConnectionRefusedError('port 25')")
    Path("tools/queue.py").write_text("async def chatops_doctor(): raise TimeoutError")

    mail, queue = await examine()

    assert "tools/billing.py: Billing 2.1 answers." in examine.out
    assert mail == "FAULT tools tools/mail.py: ConnectionRefusedError: port 25"
    assert "tools/queue.py: Its service gave no answer in time." in queue
    assert await examine(offline=True) == [] and "Billing" not in examine.out
