import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_samples_and_what_fuzzing_found(name):
    check, samples = TARGETS[name]
    for sample in samples:
        check(sample)
