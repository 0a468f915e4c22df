from dataclasses import FrozenInstanceError, field, replace

import pytest

from harness.support.frozen import frozen_value


@frozen_value
class Point:
    x: int
    y: int = 0
    tags: tuple = field(default_factory=tuple)


def test_a_record_behaves_as_a_frozen_dataclass():
    assert vars(Point(1)) == {"x": 1, "y": 0, "tags": ()}
    assert len({Point(1, 2), Point(y=2, x=1), replace(Point(1), y=2), Point(2, 1)}) == 2
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 2
    with pytest.raises(FrozenInstanceError):
        del Point(1).x
    assert repr(Point(1)) == "Point(x=1, y=0, tags=())"


@pytest.mark.parametrize("make", [Point, lambda: Point(1, x=2), lambda: Point(1, z=1), lambda: Point(1, 2, (), 4)])
def test_wrong_arguments(make):
    with pytest.raises(TypeError):
        make()
