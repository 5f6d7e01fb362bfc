"""The words for colours."""

import colorsys

from tutee.arrays import Array

HUES = {15: "red", 42: "orange", 70: "yellow", 165: "green", 195: "cyan", 255: "blue"}
HUES |= {290: "purple", 340: "pink", 361: "red"}  # by the degree at which each ends


def colour_name(rgba: Array) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*rgba[:3])
    if value < 0.18 or saturation < 0.2:
        return "black" if value < 0.18 else "grey" if value < 0.8 else "white"
    name = next(name for end, name in HUES.items() if 360 * hue < end)
    return "brown" if name == "orange" and (value < 0.7 or saturation < 0.55) else name
