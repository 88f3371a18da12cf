"""The digits, and the A of playing cards, as pen strokes."""

import itertools

from jaxenv.render import Canvas

# One stroke for each sign, through points "xy" of a grid that is 4 wide and 8 high.
_STROKES = {
    "0": "18 38 46 42 30 10 02 06 18",
    "1": "16 38 30",
    "2": "07 18 38 47 45 00 40",
    "3": "07 18 38 47 45 34 24 34 43 41 30 10 01",
    "4": "30 38 02 42",
    "5": "48 08 05 35 44 41 30 10 01",
    "6": "47 38 18 06 01 10 30 41 44 35 15 04",
    "7": "08 48 10",
    "8": "14 05 07 18 38 47 45 34 14 03 01 10 30 41 43 34",
    "9": "01 10 30 42 47 38 18 07 04 13 33 44",
    "A": "00 28 40 33 13",
}
_ADVANCE = 6.5


def write(canvas: Canvas, text: str, height: float, color: str) -> Canvas:
    """`text` around the origin of a canvas whose y runs upwards."""
    unit = height / 8
    for place, sign in enumerate(text):
        left = (place - (len(text) - 1) / 2) * _ADVANCE - 2
        points = [((left + int(x)) * unit, (int(y) - 4) * unit) for x, y in map(list, _STROKES[sign].split())]
        for start, end in itertools.pairwise(points):
            canvas = canvas.line(start, end, 1.3 * unit, color)
    return canvas
