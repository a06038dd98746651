"""The passages' embeddings, in memory at a byte for each dimension."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .embedder import DIMENSIONS, Embedder

_SCALE = 400  # a unit vector's components stay within about 0.3


def pack(vector: NDArray[np.float32]) -> bytes:
    return np.clip(np.rint(vector * _SCALE), -127, 127).astype(np.int8).tobytes()


class Vectors:
    def __init__(self, db: sqlite3.Connection, embedder: Embedder) -> None:
        self._embedder = embedder
        ids, files, packed = [], [], bytearray()
        for row, file, vector in db.execute("SELECT id, file, vector FROM passages JOIN vectors USING (digest)"):
            ids.append(row)
            files.append(file)
            packed += vector
        self.ids, self.files = np.array(ids, np.int64), np.array(files, np.int64)
        self.places = dict(zip(ids, range(len(ids)), strict=True))
        self._matrix = np.frombuffer(packed, np.int8).reshape(-1, DIMENSIONS)

    def compare(self, question: str) -> "Similarity":
        # einsum widens the bytes piece by piece, where a matrix product would first copy them all.
        return Similarity(self, np.einsum("ij,j->i", self._matrix, self._embedder.embed([question])[0] / _SCALE))


@dataclass
class Similarity:
    """Each passage's cosine with one question."""

    vectors: Vectors
    cosines: NDArray[np.float32]

    def of(self, passage: int) -> float | None:
        place = self.vectors.places.get(passage)
        return None if place is None else float(self.cosines[place])

    def nearest(self, count: int, hidden_files: Collection[int]) -> list[int]:
        places = np.flatnonzero(~np.isin(self.vectors.files, list(hidden_files)))
        if len(places) > count:
            places = places[np.argpartition(-self.cosines[places], count)[:count]]
        return list(self.vectors.ids[places].tolist())
