"""Draws the photo that a customer of the demo attaches: a knitted blanket with a hole."""

import math
import random
from io import BytesIO

from PIL import Image, ImageDraw, ImageFilter

_SIZE = 1200, 900
_STITCH = 30  # Pixels across.
_STRIPES = ((176, 96, 66), (226, 212, 186), (88, 118, 110), (226, 212, 186))
_HOLE, _RADIUS = (690, 450), 120


def blanket_with_a_hole() -> bytes:
    """Returns the same JPEG each time."""
    chance = random.Random(1041)
    photo = Image.new("RGB", _SIZE, (52, 40, 34))
    draw = ImageDraw.Draw(photo)
    for y in range(-_STITCH, _SIZE[1], _STITCH * 2 // 3):
        for x in range(0, _SIZE[0] + _STITCH, _STITCH):
            distance = math.dist((x, y), _HOLE) + chance.uniform(-18, 18)
            if distance < _RADIUS:
                continue
            light = chance.uniform(0.9, 1.05) * (1 - math.dist((x, y), (300, 150)) / 4500)
            wool = tuple(round(each * light) for each in _STRIPES[y // 120 % len(_STRIPES)])
            slack = (
                16 if distance < _RADIUS + 30 else 1
            )  # The stitches at the edge have come loose.
            tip = x + chance.uniform(-slack, slack), y + 22 + chance.uniform(-slack, slack)
            draw.line([(x - 10, y), tip, (x + 10, y)], wool, width=11, joint="curve")
    file = BytesIO()
    photo.filter(ImageFilter.GaussianBlur(1.5)).save(file, "JPEG")
    return file.getvalue()
