"""A context of the kubeconfig, and the credentials that it names."""

import json
import os
import ssl
from base64 import b64decode
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from lightkube import ConfigError, KubeConfig, SingleConfig

from chatops import ChatopsError, run_program

from .formatting import listed


def load_context(context: str) -> SingleConfig:
    """Only the named context is used. The file's current one may change under the bot."""
    try:
        config = KubeConfig.from_service_account().get() if context == "in-cluster" else _find_context(context)
    except (ConfigError, KeyError, OSError) as error:
        raise ChatopsError(f"KUBERNETES_CONTEXT is {context}, which cannot be loaded: {error}") from None
    if config is None or config.user is None:
        raise ChatopsError(f"The context {context} (KUBERNETES_CONTEXT) names no user.")
    return config


def _find_context(context: str) -> SingleConfig | None:
    paths = os.environ.get("KUBECONFIG") or "~/.kube/config"
    known: list[str] = []
    for path in paths.split(os.pathsep):
        if Path(path).expanduser().is_file():
            file = _read_kubeconfig(path)
            if context in file.contexts:
                return file.get(context)
            known += file.contexts
    raise ConfigError(f"{paths} (KUBECONFIG) has no such context. It has: {listed(known, 20) or 'none'}.")


def _read_kubeconfig(path: str) -> KubeConfig:
    try:
        return KubeConfig.from_file(path)
    except OSError:
        raise
    except Exception:  # The parser's own message would quote the file, which holds credentials.
        raise ConfigError(f"{path} is not a kubeconfig file with clusters and contexts.") from None


def tls_context(config: SingleConfig) -> ssl.SSLContext:
    """It trusts the cluster's authority, and shows the user's certificate if there is one."""
    cluster = config.cluster
    user = config.user
    assert user
    if authority := _pem(config, cluster.certificate_auth_data, cluster.certificate_auth):
        context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore"))
    else:
        context = httpx2.create_ssl_context(verify=not cluster.insecure, trust_env=False)
    if certificate := _pem(config, user.client_cert_data, user.client_cert):
        key = _pem(config, user.client_key_data, user.client_key)
        with TemporaryDirectory() as folder:  # ssl reads a key only from a file
            chain = Path(folder, "client.pem")
            chain.write_bytes(certificate + b"\n" + key)
            context.load_cert_chain(chain)
    return context


def _pem(config: SingleConfig, encoded: str | None, path: str | None) -> bytes:
    if encoded:
        return b64decode(encoded)
    return Path(config.abs_file(path)).read_bytes() if path else b""


async def bearer_token(config: SingleConfig) -> str | None:
    user = config.user
    assert user
    if user.token_file:
        return Path(config.abs_file(user.token_file)).read_text().strip()  # noqa: ASYNC240
    if user.token:
        return user.token.strip()
    if user.auth_provider or user.username:
        raise ConfigError("only a token, a client certificate or an exec plugin will do.")
    if not (plugin := user.exec):
        return None
    request = {"apiVersion": plugin.apiVersion, "kind": "ExecCredential", "spec": {"interactive": False}}
    variables = {each.name: each.value for each in plugin.env or []}
    environment = {**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(request)}
    output = await run_program([plugin.command, *(plugin.args or [])], env=environment)
    try:
        return str(json.loads(output)["status"]["token"])
    except (ValueError, LookupError, TypeError):
        raise ConfigError(f"{plugin.command} printed no token.") from None
