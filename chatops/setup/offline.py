"""Lets `doctor --offline` do without the secrets that a team's CI lacks."""

from typing import get_args

from pydantic import SecretStr

from ..core.settings import PlatformSettings, Settings
from ..model.choice import VARIABLE_IN_HEADER
from ..platform.registry import installed_platforms

_STAND_IN = "-"


class _SwitchedOn(PlatformSettings):
    def is_on(self) -> bool:
        return True


def with_stand_in_secrets(settings: Settings) -> Settings:
    """For checks that ask whether a secret is set or a platform is on. Nothing must be sent with it."""
    secrets = {
        name: SecretStr(_STAND_IN)
        for name, field in Settings.model_fields.items()
        if SecretStr in get_args(field.annotation)
    }
    if settings.anthropic_api_key and not settings.openai_api_key:  # a stand-in for OpenAI's key would win over it
        del secrets["openai_api_key"]
    platforms = {name: _SwitchedOn() for name, platform in installed_platforms().items() if platform.settings_class}
    environment = dict.fromkeys(_variables_of_endpoints(settings), _STAND_IN)
    return settings.model_copy(update={**secrets, "platform_settings": platforms, "environment": environment})


def _variables_of_endpoints(settings: Settings) -> list[str]:
    variables = []
    for endpoint in settings.models.values():
        if endpoint.key_env:
            variables.append(endpoint.key_env)
        for header in endpoint.headers.values():
            variables += VARIABLE_IN_HEADER.findall(header)
    return variables
