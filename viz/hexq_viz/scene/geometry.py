"""Points, boxes and curves. A point or a size is a complex number x + yj, in points, with y pointing down."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_make_tuple = tuple.__new__  # twice as fast as the constructor of a NamedTuple


class Box(NamedTuple):
    """An axis-aligned rectangle.

    >>> Box.from_points([1 + 1j, 5 + 3j]).add_margin(1).size
    (6+4j)
    """

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_centre(cls, centre: complex, size: complex) -> Box:
        half_size = size / 2
        low, high = centre - half_size, centre + half_size
        return _make_tuple(cls, (low.real, low.imag, high.real, high.imag))

    @classmethod
    def from_points(cls, points: Iterable[complex]) -> Box:
        point_list = list(points) or [0j]
        xs, ys = [point.real for point in point_list], [point.imag for point in point_list]
        return _make_tuple(cls, (min(xs), min(ys), max(xs), max(ys)))

    @property
    def top_left(self) -> complex:
        return complex(self.left, self.top)

    @property
    def size(self) -> complex:
        return complex(self.right - self.left, self.bottom - self.top)

    @property
    def centre(self) -> complex:
        return self.top_left + self.size / 2

    @property
    def sides(self) -> list[Box]:
        """The four sides, as boxes of zero thickness."""
        left, top, right, bottom = self
        return [
            Box(left, top, left, bottom),
            Box(left, top, right, top),
            Box(right, top, right, bottom),
            Box(left, bottom, right, bottom),
        ]

    def add_margin(self, margin: float) -> Box:
        left, top, right, bottom = self
        return _make_tuple(Box, (left - margin, top - margin, right + margin, bottom + margin))

    def has_overlap(self, other: Box) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


def cell_to_point(cell: tuple[int, int]) -> complex:
    """Return the grid cell (row, column) as column + row * 1j."""
    return complex(cell[1], cell[0])


def normalize_vector(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def compute_boundary_distance(size: complex, direction: complex) -> float:
    """Return the distance from the centre of a box to its boundary, along the unit vector `direction`."""
    return 0.5 / max(abs(direction.real) / size.real, abs(direction.imag) / size.imag)


def make_polyline_curve(points: Sequence[complex]) -> list[complex]:
    """Return the Bézier control points of the polyline through `points`."""
    curve = [points[0]]
    for a, b in pairwise(points):
        curve += [a + (b - a) / 3, b - (b - a) / 3, b]
    return curve


def make_rounded_polyline_curve(points: Sequence[complex], radius: float) -> list[complex]:
    """Return the Bézier control points of the polyline through `points`, with corners rounded by `radius`."""
    curve = [points[0]]
    for before, corner, after in zip(points, points[1:], points[2:]):
        corner_radius = min(radius, abs(before - corner) / 2, abs(after - corner) / 2)
        curve += make_polyline_curve([curve[-1], corner + normalize_vector(before - corner) * corner_radius])[1:]
        curve += [corner, corner, corner + normalize_vector(after - corner) * corner_radius]
    return curve + make_polyline_curve([curve[-1], points[-1]])[1:]


def make_descending_curve(start: complex, end: complex) -> list[complex]:
    """Return an S-shaped curve whose tangents at `start` and `end` point down."""
    control_offset = (end - start).imag * 0.5j
    return [start, start + control_offset, end - control_offset, end]


def evaluate_curve(curve: Sequence[complex], fraction: float) -> complex:
    """Return the point of `curve` at parameter `fraction`, from 0 to 1. Each segment has an equal parameter range."""
    segment_count = len(curve) // 3
    segment = min(int(fraction * segment_count), segment_count - 1)
    t = fraction * segment_count - segment
    a, b, c, d = curve[3 * segment : 3 * segment + 4]
    return (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d


@lru_cache(maxsize=1024)
def _compute_bezier_weights(step_count: int) -> list[tuple[float, float, float, float]]:
    """Return the weights of a segment's control points at the parameters 0, 1 / `step_count`, ..., excluding 1."""
    parameters = (step / step_count for step in range(step_count))
    return [((1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3) for t in parameters]


def iter_curve_points(curve: Sequence[complex], spacing: float) -> Iterator[complex]:
    """Yield points on `curve` at intervals of approximately `spacing`."""
    for start in range(0, len(curve) - 1, 3):
        a, b, c, d = curve[start : start + 4]
        step_count = 1 + int(sum((abs(b - a), abs(c - b), abs(d - c))) / spacing)
        for wa, wb, wc, wd in _compute_bezier_weights(step_count):
            yield wa * a + wb * b + wc * c + wd * d
    yield curve[-1]
