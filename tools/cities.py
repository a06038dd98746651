"""Populations, distances and tours. `City` reads a name into a place from GeoNames' data."""

from itertools import pairwise
from math import asin, cos, radians, sin, sqrt

from chatops import ChatopsError, City, tool

EARTH_RADIUS_KM = 6371.0088
MOST_CITIES = 13
"""The search for a tour is exact, so its time more than doubles with each city."""


@tool(read_only=True)
def city_population(city: City) -> str:
    """Get the population of a city: how many people live there."""
    return f"{city} has a population of {city.population:,}."


@tool(read_only=True)
def travel_distance(cities: list[City]) -> str:
    """Get the distance of a trip through cities, in the order given.

    Args:
        cities: Two or more cities, from start to end.
    """
    if len(cities) < 2:
        raise ChatopsError("A trip needs at least two cities.")
    length = sum(_kilometres(a, b) for a, b in pairwise(cities))
    return f"{_route(cities)} is {length:,.0f} km as the crow flies."


@tool(read_only=True)
def shortest_tour(cities: list[City]) -> str:
    """Find the shortest round trip that visits all the cities.

    Args:
        cities: The cities to visit. The tour starts and ends at the first.
    """
    cities = list(dict.fromkeys(cities))
    if not 2 <= len(cities) <= MOST_CITIES:
        raise ChatopsError(f"A tour needs from 2 to {MOST_CITIES} different cities.")
    km = [[_kilometres(a, b) for b in cities] for a in cities]
    # Held and Karp's method: the best path through each set of cities, to each last one.
    paths: list[tuple[float, tuple[int, ...]]] = [(0, (0,))]
    for _ in cities[1:]:
        best: dict[tuple[frozenset[int], int], tuple[float, tuple[int, ...]]] = {}
        for length, path in paths:
            visited = frozenset(path)
            for step in set(range(len(cities))) - visited:
                longer = (length + km[path[-1]][step], (*path, step))
                best[visited, step] = min(longer, best.get((visited, step), longer))
        paths = list(best.values())
    length, path = min((length + km[path[-1]][0], (*path, 0)) for length, path in paths)
    return f"The shortest tour is {_route([cities[at] for at in path])}: {length:,.0f} km as the crow flies."


def _route(cities: list[City]) -> str:
    return " → ".join(f"{city.name} ({city.country_code})" for city in cities)


def _kilometres(a: City, b: City) -> float:
    north, east = radians(b.latitude - a.latitude), radians(b.longitude - a.longitude)
    haversine = sin(north / 2) ** 2 + cos(radians(a.latitude)) * cos(radians(b.latitude)) * sin(east / 2) ** 2
    return 2 * EARTH_RADIUS_KM * asin(sqrt(haversine))
