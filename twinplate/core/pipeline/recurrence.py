"""Tasks that each need the one for the frame before, without recursing through the whole shot."""

from collections.abc import Callable


def previous[Value](result_at: Callable[[int], Value], start: int, frame: int) -> Value:
    """The result for the frame before `frame` on the way from `start`, which may lie on either side.

    Frames are asked for at halving strides, so however many results are missing, the depth is logarithmic.
    """
    way = 1 if frame > start else -1
    distance = abs(frame - start) - 1
    for bits in range(distance.bit_length(), 0, -1):
        result_at(start + way * (distance >> bits << bits))
    return result_at(start + way * distance)
