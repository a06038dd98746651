"""Rights, credentials, and what `doctor` says of them."""

import asyncio
import json
import os
import re
import ssl
from base64 import b64encode
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from chatops.testing import AsyncChat, call
from tests.fakes.kubernetes import ago
from tests.fakes.server import Server, free_port
from tests.fakes.team import chatops

from .staging import crashing


async def test_the_manuals_role_is_enough_and_has_nothing_to_spare(namespace, manual_roles, grant, sign_in, ask):
    for tool in ("problems", "changes"):
        assert "RBAC" not in await ask(tool, namespace=namespace.name)
    assert "lacks the RBAC right to list secrets across the cluster" in await ask("get", kind="secrets")

    namespace.deploy("web")
    [pod] = namespace.fail("web", crashing(1))
    rules = [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]},
        {"apiGroups": ["apps"], "resources": ["replicasets"], "verbs": ["list"]},
    ]
    grant(
        namespace, namespace.add("Role", "pods", rules=rules), (namespace.name, "default"), verb="get", resource="pods"
    )
    sign_in(namespace.name, "default", home=namespace.name)

    report = await ask("problems", namespace=namespace.name)
    changes = await ask("changes", namespace=namespace.name)
    logs = await ask("logs", name=pod["metadata"]["name"])

    assert "CrashLoopBackOff" in report
    assert f"default lacks the RBAC right to get pods/log in the namespace {namespace.name}" in logs
    assert "list pods across the cluster" in await ask("problems")
    missed = set(re.findall(r"(?:list|get) ([a-z/]+)", report + changes + logs))
    [role] = [item for item in manual_roles if item["kind"] == "ClusterRole" and "list" in str(item)]
    granted = {resource for rule in role["rules"] for resource in rule["resources"]}
    assert granted == missed | {"pods", "replicasets", "namespaces"}  # The last tell a misspelt one from an empty one.


async def test_doctor_tries_the_cluster(model, sign_in):
    assert re.search(r"Kubernetes v1\.\S+ answers as prod-eu\.\n", (await chatops("doctor")).out)


async def test_trouble_with_the_connection_is_said_plainly(cluster, folder, ask):
    config = Path(cluster.kubeconfig(folder / "kubeconfig", token="expired-token"))
    assert "does not accept the bot's credentials" in await ask("problems")

    config.write_text(config.read_text().replace(cluster.url, f"https://127.0.0.1:{free_port()}"))
    assert "does not answer" in await ask("problems")

    config.write_text(config.read_text().replace("prod-eu", "staging"))
    assert "has no such context. It has: staging." in await ask("problems")

    os.environ["KUBECONFIG"] += os.pathsep + cluster.kubeconfig(folder / "second")
    assert "node-1" in await ask("get", kind="nodes")

    config.write_text("users: [{token: unquoted-token")
    answer = await ask("problems")
    assert "is not a kubeconfig file" in answer
    assert "unquoted-token" not in answer


async def test_a_list_that_fails_does_not_cost_the_report(cluster, namespace, folder, ask):
    async def relay(request):
        if request.path.endswith("/configmaps"):
            return web.Response(status=504, text="etcd is slow")
        response = await asyncio.to_thread(cluster.http.get, request.path_qs)
        return web.Response(status=response.status_code, body=response.content)

    class FlakyApi(Server):
        def routes(self):
            return [web.get("/{path:.*}", relay)]

    namespace.deploy("web")
    namespace.fail("web", crashing(1))
    config = folder / "kubeconfig"
    async with FlakyApi() as api:
        config.write_text(config.read_text().replace(cluster.url, api.url))
        report = await ask("problems", namespace=namespace.name)

    assert "CrashLoopBackOff" in report
    assert "Not checked, since the list failed: ConfigMap (Kubernetes answered 504: etcd is slow)." in report


@pytest.mark.parametrize(
    ("guard", "is_quoted"),
    [
        ("", True),
        ('[tools."kubernetes_*"]\nroles = ["sre"]', True),
        ('[tools.kubernetes_logs]\nroles = ["sre"]', False),  # Others may read the answer in its thread.
        ("[tools.kubernetes_logs]\nprivate = true", False),
        ('[channels."slack:C0OPS"]\ntools = ["kubernetes_logs"]', False),
    ],
)
async def test_the_report_keeps_to_the_guards_on_logs(cluster, namespace, sign_in, guard, is_quoted):
    Path("chatops.toml").write_text(f'[roles]\nsre = ["slack:U01"]\n{guard}')
    namespace.deploy("web")
    [pod] = namespace.fail("web", crashing(1))
    cluster.write_log(pod, [(ago(minutes=1), "no card for Ann")], previous=True)

    async with AsyncChat() as chat:
        reply = await chat.ask("What is wrong?", call("kubernetes_problems", namespace=namespace.name), roles=["sre"])

    assert "CrashLoopBackOff" in reply.results[0]
    assert ("no card for Ann" in reply.results[0]) == is_quoted


async def test_a_client_certificate_within_the_kubeconfig(cluster, folder, ask):
    """As kind, k3s and kubeadm write it. A relay checks the certificate, since the cluster knows only tokens."""

    async def relay(request):
        accept = {"Accept": request.headers["Accept"]}
        response = await asyncio.to_thread(cluster.http.get, request.path_qs, headers=accept)
        return web.Response(status=response.status_code, body=response.content)

    certificate = cluster.folder / "tls.crt"
    key = cluster.folder / "tls.key"
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    config = json.loads((folder / "kubeconfig").read_text())
    encoded_certificate = b64encode(certificate.read_bytes()).decode()
    encoded_key = b64encode(key.read_bytes()).decode()
    config["users"][0]["user"] = {"client-certificate-data": encoded_certificate, "client-key-data": encoded_key}
    server = RawTestServer(relay, host="127.0.0.1")
    await server.start_server(ssl=tls)
    async with server:
        address = f"https://127.0.0.1:{server.port}"
        config["clusters"][0]["cluster"] = {"server": address, "certificate-authority-data": encoded_certificate}
        (folder / "kubeconfig").write_text(json.dumps(config))

        assert "node-1" in await ask("get", kind="nodes")
        assert "1 Node" in await ask("problems", namespace="default")


def sign_in_with(user):
    """`user` takes the account's token, and gives the kubeconfig's entry."""
    config = json.loads(Path("kubeconfig").read_text())
    entry = config["users"][0]
    entry["user"] = user(entry["user"]["token"])
    Path("kubeconfig").write_text(json.dumps(config))


async def test_a_token_file(sign_in, ask):
    def token_file(token):
        Path("token").write_text(f"{token}\n")
        return {"tokenFile": "token"}

    sign_in_with(token_file)
    assert "node-1" in await ask("get", kind="nodes")


@pytest.mark.parametrize("version", ["v1beta1", "v1"])
async def test_an_exec_plugin_runs_once_for_a_call(sign_in, ask, version):
    script = """echo "$KUBERNETES_EXEC_INFO" >>asked; printf '{"status": {"token": "%s"}}' "$TOKEN" """
    plugin = {"apiVersion": f"client.authentication.k8s.io/{version}", "command": "sh", "args": ["-c", script]}
    sign_in_with(lambda token: {"exec": plugin | {"env": [{"name": "TOKEN", "value": token}]}})

    assert "1 Node" in await ask("problems", namespace="default")
    assert json.loads(Path("asked").read_text())["apiVersion"] == plugin["apiVersion"]


@pytest.mark.parametrize(
    ("user", "reason"),
    [
        ({"exec": {"apiVersion": "v1", "command": "true"}}, "true printed no token"),
        ({"exec": {"apiVersion": "v1", "command": "no-such-plugin"}}, "no-such-plugin is not installed"),
        ({"tokenFile": "gone"}, "No such file"),
        ({"client-certificate-data": "bm90IFBFTQ=="}, "PEM"),
        ({"auth-provider": {"name": "oidc"}}, "only a token"),
    ],
)
async def test_unusable_credentials_are_named(sign_in, ask, user, reason):
    sign_in_with(lambda token: user)
    answer = await ask("get", kind="nodes")
    assert "cannot be used" in answer and reason in answer
