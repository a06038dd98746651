"""What a team sets for Slack."""

from typing import Literal

from pydantic import SecretStr

from chatops.core.settings import PlatformSettings, Url

Delivery = Literal["auto", "edit", "native"]


class SlackSettings(PlatformSettings):
    options = ("slack_delivery",)

    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    slack_api_url: Url = "https://slack.com/api/"
    slack_delivery: Delivery = "auto"
