"""/healthz and /livez."""

from aiohttp import web

from ..engine.bot import Bot


def health_routes(bot: Bot) -> list[web.RouteDef]:
    async def live(_: web.Request) -> web.Response:
        return web.json_response({"ok": True})

    async def healthy(_: web.Request) -> web.Response:
        troubles = bot.troubles()
        parts = dict.fromkeys([*bot.adapters, "database", "model"], "ok") | troubles
        return web.json_response({"ok": not troubles, "parts": parts}, status=503 if troubles else 200)

    return [web.get("/livez", live), web.get("/healthz", healthy)]
