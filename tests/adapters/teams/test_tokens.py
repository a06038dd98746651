import asyncio
import time

import jwt
import pytest

from chatops.adapters.teams.clouds import CLOUDS, configured_cloud
from chatops.adapters.teams.connector import Connector
from chatops.adapters.teams.graph import GraphApi
from chatops.adapters.teams.settings import TeamsSettings
from chatops.adapters.teams.sign_in import SignIn
from chatops.core.conversation import Place
from chatops.core.errors import ChatopsError
from tests.fakes.inbox import settings_for


@pytest.fixture
async def activity(teams, bot):
    sent = await teams.say("hello")
    bot.inbox.received.clear()
    return sent.event


async def test_a_token_must_be_right_in_every_way(teams, bot, activity):
    teams.keys = {"skype": ["skype"]} | teams.keys
    claims = jwt.decode(teams.sign(), options={"verify_signature": False})
    wrong = [
        "nonsense",
        teams.sign(secret="skype"),
        teams.sign(key="skype"),
        teams.sign(iss="https://example.com"),
        teams.sign(aud="another-app"),
        teams.sign(exp=int(time.time()) - 600),
        teams.sign(exp=None),
        teams.sign(nbf=int(time.time()) + 600),
        jwt.encode(claims, None, "none", {"kid": "first"}),
        jwt.encode(claims, "x" * 32, "HS256", {"kid": "first"}),
    ]
    assert [(await teams.post(activity, token))[0] for token in wrong] == [401] * len(wrong)
    assert not bot.inbox.received
    assert (await teams.post(activity, teams.sign(exp=int(time.time()) - 60)))[0] == 200


async def test_the_token_must_vouch_for_the_activity_and_the_tenant_be_ours(teams, bot, activity):
    nameless = {key: value for key, value in activity["conversation"].items() if key != "tenantId"}
    for change in (
        {"serviceUrl": bot.url},
        {"channelId": "webchat"},
        {"channelData": {"tenant": {"id": "another"}}},
        {"channelData": {}, "conversation": nameless},
    ):
        assert (await teams.post(activity | change))[0] == 403
    assert (await teams.post(activity, teams.sign(serviceurl=None)))[0] == 403
    assert not bot.inbox.received
    place = await bot.adapter.open_thread(teams.channel_id("ops"), "Alert")
    assert place.address["service"] == teams.service_url


async def test_a_rotated_key_is_fetched_and_unknown_ones_cause_few_fetches(teams, bot, activity):
    teams.keys = {"second": ["msteams"]}
    assert (await teams.post(activity, teams.sign()))[0] == 200
    for number in range(12):
        assert (await teams.post(activity, teams.sign(key=f"unknown-{number}", secret="first")))[0] == 401
    assert teams.key_fetches < 8
    assert (await teams.post(activity, teams.sign(key="first")))[0] == 401


async def test_known_keys_outlast_an_outage_and_the_doctor_names_it(teams, bot, activity):
    assert await bot.adapter.diagnose() == []
    teams.down = True
    assert (await teams.post(activity, teams.sign(key="second")))[0] == 503
    assert (await teams.post(activity))[0] == 200
    assert "TEAMS_OPENID_METADATA_URL" in (await bot.adapter.diagnose())[0] == bot.adapter.trouble()


async def test_the_bots_token_is_fetched_once_and_again_when_it_is_refused(teams, bot):
    places = [(await bot.hear("hello", channel=f"c{number}"))[1].place for number in range(5)]
    for fetched in (1, 2):
        await asyncio.gather(*(bot.writer.post(place, "Hi.") for place in places))
        assert len(teams.tokens) == fetched
        teams.advance(4000)
    assert len(teams.shown) == 10


async def test_refused_credentials_are_named(teams, bot, start):
    _, heard = await bot.hear("hello")
    teams.revoke()
    with pytest.raises(ChatopsError, match="TEAMS_APP_PASSWORD"):
        await bot.writer.post(heard.place, "Hi.")
    assert "TEAMS_APP_PASSWORD" in bot.adapter.trouble()
    with pytest.raises(ChatopsError, match="TEAMS_APP_PASSWORD"):
        await start()


@pytest.mark.parametrize("name", ["teams_app_id", "teams_app_password", "teams_tenant_id"])
async def test_it_does_not_start_without_a_setting(start, name):
    with pytest.raises(ChatopsError, match=name.upper()):
        await start(**{name: None})


async def test_another_clouds_token_waits_for_a_vouched_address(teams, start):
    with pytest.raises(ChatopsError, match="not known"):
        await (await start(listen=False)).writer.post(Place(teams.channel_id("ops")), "Alert")


@pytest.mark.parametrize(
    ("cloud", "issuer", "graph"),
    [
        (None, "https://api.botframework.us", "https://graph.microsoft.us"),
        ("USGovDoD", "https://api.botframework.us", "https://dod-graph.microsoft.us"),
        (None, "https://api.botframework.azure.cn", "https://microsoftgraph.chinacloudapi.cn"),
    ],
)
async def test_another_cloud_has_its_own_issuer_and_scopes(teams, start, cloud, issuer, graph):
    teams.issuer, teams.graph_scope = issuer, f"{graph}/.default"
    bot = await start(teams_cloud=cloud)
    sent, heard = await bot.hear("hello")
    worker = await start(listen=False, teams_cloud=cloud)
    await worker.answer(heard.place, "Hi.")
    assert [message.text for message in await worker.adapter.read_channel(heard.place, 0)] == ["hello", "Hi."]
    assert (await teams.post(sent.event, teams.sign(iss="https://api.botframework.com")))[0] == 401


@pytest.mark.parametrize(
    ("settings", "cloud"),
    [
        ({}, "public"),
        ({"teams_token_url": "https://login.microsoftonline.us/t/oauth2/v2.0/token"}, "usgov"),
        ({"teams_openid_metadata_url": "https://login.botframework.azure.cn/v1/x"}, "china"),
        ({"teams_graph_url": "https://dod-graph.microsoft.us/v1.0"}, "usgovdod"),
        ({"teams_token_url": "http://127.0.0.1:1/token"}, None),
    ],
)
def test_one_address_is_enough_to_tell_the_cloud(settings, cloud):
    assert configured_cloud(TeamsSettings(**settings)) == CLOUDS.get(cloud)


async def test_every_default_address_is_of_the_cloud_that_the_metadata_names(teams):
    """Nothing is sent to these addresses."""
    teams.issuer = "https://api.botframework.us"
    settings = settings_for(teams, teams_token_url=None, teams_graph_url=None).of(TeamsSettings)
    sign_in = SignIn(settings)
    teams.down = True
    with pytest.raises(ChatopsError, match="TEAMS_CLOUD"):
        await sign_in.client("graph")
    teams.down = False
    await sign_in.client("graph")
    assert sign_in.token_url.host == "login.microsoftonline.us"
    assert GraphApi(settings, sign_in, None).url == "https://graph.microsoft.us"
    assert Connector(sign_in, None).service_url(Place("teams:19:a")) == CLOUDS["usgov"].service


def test_one_clouds_token_goes_to_no_other_clouds_graph(teams):
    addresses = {"teams_token_url": "https://login.microsoftonline.us/t/token", "teams_graph_url": None}
    settings = settings_for(teams, teams_cloud="public", **addresses).of(TeamsSettings)
    assert GraphApi(settings, SignIn(settings), None).url is None
