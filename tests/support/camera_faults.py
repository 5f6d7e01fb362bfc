"""What real pictures have and renders lack, for the finder's training and its benchmark."""

import cv2
import numpy as np


def softly_shaded(rng, image, numbers):
    """With soft shadows, reflections in the table, and uneven light. `numbers` are 0 off things."""
    things, image = np.float32(numbers > 0), np.float32(image)
    light = np.exp(cv2.resize(rng.normal(0, 0.08, (3, 4)).astype(np.float32), things.shape[::-1]))
    for reach in (2, 12):
        shift = np.c_[np.eye(2), rng.normal(0, reach, 2)]
        shadow = cv2.blur(cv2.warpAffine(things, shift, things.shape[::-1]), (reach + 7,) * 2)
        light *= 1 - max(rng.uniform(-0.3, 0.55), 0) * shadow * (1 - things)
    if rng.random() < 0.3:
        glow = np.roll(things[..., None] * (image - image.mean((0, 1))), rng.integers(5, 25), 0)
        image += rng.uniform(0, 0.25) * cv2.blur(glow, (5, 11)) * (1 - things[..., None])
    return np.uint8((image * light[..., None]).clip(0, 255))


def shaken(rng, image, pixels):
    """Moved and turned, by about that much."""
    size = image.shape[1::-1]
    move = cv2.getRotationMatrix2D(np.divide(size, 2), rng.normal(0, 0.1 * pixels), 1)
    move[:, 2] += rng.normal(0, pixels, 2)
    return cv2.warpAffine(image, move, size, borderMode=cv2.BORDER_REFLECT)


def cheaply_filmed(rng, image):
    """With dark corners, another tone curve, blotches of colour, sharpening and a coarse JPEG."""
    rows, columns = image.shape[:2]
    y, x = np.float32(np.mgrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j])
    levels = np.float32(image) / 255 * (1 - rng.uniform(0.05, 0.15) * (x * x + y * y))[..., None]
    levels += rng.uniform(-0.04, 0.04) * np.sin(2 * np.pi * levels)
    levels += rng.uniform(0, 0.8) * (levels - cv2.blur(levels, (5, 5)))
    blotches = rng.standard_normal((rows // 6, columns // 6, 3), np.float32)
    levels += rng.uniform(0, 0.012) * cv2.resize(blotches, (columns, rows))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 90))]
    packed = cv2.imencode(".jpg", np.uint8(255 * levels.clip(0, 1)), quality)[1]
    return cv2.imdecode(packed, cv2.IMREAD_COLOR)


def patchy(rng, depth, numbers):
    """With swollen edges, the projector's shadows, and holes in a few dark or shiny things."""
    known = np.where(depth > 0, depth, 9).astype(np.float32)
    swollen = cv2.erode(known, np.ones((rng.choice([1, 1, 3]),) * 2))
    shadows = np.roll(known, rng.integers(-7, 8), 1) < known - 0.03
    noise = cv2.resize(rng.standard_normal((24, 32), np.float32), depth.shape[::-1])
    is_dark = np.r_[False, rng.random(numbers.max()) < 0.12]
    holes = (depth == 0) | (shadows & (numbers == 0)) | (is_dark[numbers] & (noise < rng.normal()))
    return np.where(holes, 0, swollen)
