"""Collision tests between boxes and curves."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched, product

from hexq_viz.scene.geometry import Box, iter_curve_points

BUCKET_SIZE, _SAMPLE_SPACING, _SAMPLES_PER_ENTRY = 64, 5, 16

type _Entry = tuple[float, float, float, float, str, Sequence[complex], float]
"""The sides of a box, and its owner. For a part of a curve, also its sample points and the margin around them."""


class SpatialIndex:
    """A set of boxes and curves, bucketed on a uniform grid for fast overlap queries.

    >>> index = SpatialIndex()
    >>> index.add_box(Box(0, 0, 10, 10))
    >>> index.has_overlap(Box(5, 5, 20, 20)), index.has_overlap(Box(10, 0, 20, 20))
    (True, False)
    """

    def __init__(self) -> None:
        self._entries_by_bucket: defaultdict[tuple[float, float], list[_Entry]] = defaultdict(list)

    def add_box(self, box: Box, owner: str = "") -> None:
        self._add_entry(box, (*box, owner, (), 0))

    def add_curve(self, curve: Sequence[complex], margin: float, owner: str = "") -> None:
        """Add a square, with sides at `margin` from its centre, around each sample point of `curve`."""
        bounds = Box.from_points(curve)
        if min(bounds.size.real, bounds.size.imag) < 1:
            self.add_box(bounds.add_margin(margin), owner)
            return
        for points in batched(iter_curve_points(curve, _SAMPLE_SPACING), _SAMPLES_PER_ENTRY, strict=False):
            box = Box.from_points(points).add_margin(margin)
            self._add_entry(box, (*box, owner, points, margin))

    def has_overlap(self, box: Box, ignored_owner: str | None = None) -> bool:
        """Return whether `box` overlaps a box or a curve whose owner is not `ignored_owner`."""
        left, top, right, bottom = box
        for bucket in list_buckets(box):
            for x0, y0, x1, y1, owner, points, margin in self._entries_by_bucket.get(bucket, ()):
                # This is `Box.has_overlap`, inlined because it is the innermost loop of every layout.
                if left < x1 and x0 < right and top < y1 and y0 < bottom and owner != ignored_owner:
                    if not points:
                        return True
                    for point in points:
                        x, y = point.real, point.imag
                        if left < x + margin and x - margin < right and top < y + margin and y - margin < bottom:
                            return True
        return False

    def _add_entry(self, box: Box, entry: _Entry) -> None:
        for bucket in list_buckets(box):
            self._entries_by_bucket[bucket].append(entry)


def list_buckets(box: Box) -> Iterable[tuple[float, float]]:
    """Return the column and the row of each bucket that `box` touches."""
    left, top, right, bottom = box
    first, last = (left // BUCKET_SIZE, top // BUCKET_SIZE), (right // BUCKET_SIZE, bottom // BUCKET_SIZE)
    if first == last:
        return (first,)
    if last[0] - first[0] + last[1] - first[1] == 1:
        return first, last
    return product(range(int(first[0]), int(last[0]) + 1), range(int(first[1]), int(last[1]) + 1))
