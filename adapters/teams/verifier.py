"""Verifies the token that comes with each activity.

botbuilder's own check fetches the keys with blocking requests, and refuses a rotated key for up to a day.
"""

import jwt

from chatops.platform.http import Json

from .signing_keys import SigningKeys

_TEAMS_CHANNEL = "msteams"
_CLOCK_SKEW_SECONDS = 300


class InvalidToken(Exception):
    """Its message says why, for the log."""


class TokenVerifier:
    def __init__(self, keys: SigningKeys, app_id: str, tenant_id: str) -> None:
        self._keys = keys
        self._app_id = app_id
        self._tenant_id = tenant_id

    async def verify_token(self, authorization: str) -> Json:
        """Returns the token's claims. Raises InvalidToken, or ChatopsError if the keys cannot be fetched."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.isascii():
            raise InvalidToken("it has no token")
        try:
            key_id = jwt.get_unverified_header(token).get("kid", "")
            key = await self._keys.get(key_id)
            if not key:
                raise InvalidToken("its key is unknown")
            claims = jwt.decode(
                token,
                jwt.PyJWK(key, "RS256"),
                algorithms=["RS256"],
                options={"require": ["exp"]},
                audience=self._app_id,
                issuer=self._keys.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWTError as error:
            raise InvalidToken(f"its token is not valid ({type(error).__name__})") from None
        if "endorsements" in key and _TEAMS_CHANNEL not in key["endorsements"]:
            raise InvalidToken("its key is not endorsed for Teams")
        return claims

    def reason_to_refuse(self, activity: Json, claims: Json) -> str | None:
        """Why a valid token does not let this activity in, if it does not."""
        service_url = claims.get("serviceurl", claims.get("serviceUrl"))
        if not service_url or service_url != activity.get("serviceUrl"):
            return "its token names another service URL"
        # On the bot's other channels, such as Web Chat, senders say for themselves who they are.
        if activity.get("channelId") != _TEAMS_CHANNEL:
            return "it is not from Teams"
        if _tenants_named_in(activity) != {self._tenant_id}:
            return "it is not from the tenant of TEAMS_TENANT_ID"
        return None


def _tenants_named_in(activity: Json) -> set[str]:
    channel_data = activity.get("channelData") or {}
    tenant = channel_data.get("tenant") or {}
    conversation = activity.get("conversation") or {}
    return {tenant_id.lower() for tenant_id in (tenant.get("id"), conversation.get("tenantId")) if tenant_id}
