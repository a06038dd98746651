"""The passages' embeddings."""

import numpy as np


def pack(vector):
    return np.clip(np.rint(vector * 400), -127, 127).astype(np.int8).tobytes()
