"""Open-Meteo and the Hacker News search, as far as the starter tools use them."""

from aiohttp import web

from tests.fakes.server import Server

PLACES = [
    {"name": name, "admin1": region, "country": country, "country_code": code, "latitude": north, "longitude": east}
    for name, region, country, code, north, east in (
        ("London", "England", "United Kingdom", "GB", 51.51, -0.13),
        ("Paris", "Île-de-France", "France", "FR", 48.85, 2.35),
        ("Paris", "Texas", "United States", "US", 33.66, -95.56),
    )
]


class FakePublicApis(Server):
    """It is 15 °C and clear everywhere, and there is one story, about technology."""

    def __init__(self):
        self.weather_code = 0
        self.stories = {"technology": [{"title": "New AI model released", "url": "https://example.com/ai"}]}

    def environment(self):
        return dict.fromkeys(("OPEN_METEO_URL", "OPEN_METEO_GEOCODING_URL", "HACKER_NEWS_URL"), self.url)

    def routes(self):
        return [
            web.get("/v1/search", self._places),
            web.get("/v1/forecast", self._forecast),
            web.get("/api/v1/search", self._stories),
        ]

    async def _places(self, request):
        found = [place for place in PLACES if place["name"].lower() == request.query["name"].lower()]
        return web.json_response({"results": found} if found else {})

    async def _forecast(self, request):
        temperature = {"celsius": 15.0, "fahrenheit": 59.0}[request.query.get("temperature_unit", "celsius")]
        known = {"temperature_2m": temperature, "weather_code": self.weather_code}
        return web.json_response({"current": {name: known[name] for name in request.query["current"].split(",")}})

    async def _stories(self, request):
        return web.json_response({"hits": self.stories.get(request.query["query"].lower(), [])})
