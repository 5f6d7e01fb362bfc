"""Trains the finder's pixel network: `python -m tests.support.camera_training FOLDER`.

It takes twenty minutes on one core, and keeps 4 GB of examples in the folder. It sees renders
of made-up things and of the design kinds. No photograph and no held-out kind plays a part.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tests.support import camera_faults as faults
from tests.support import camera_scenes as scenes
from tests.support.camera_scenes import Cell
from tests.support.camera_things import Part, Thing, open_box, random_colour, vessel
from tutee.vision import model, pixel_network
from tutee.vision.pixel_network import CHANGE, HEIGHT_UNIT, HEIGHTS, OFFSETS, STRIDE
from tutee.vision.table import EmptyTable

CELLS, FRAMES, STEPS, BATCH = 220, 4, 9000, 10
SIZE, CROP = (384, 288), 7  # pixels of an example, and patches along the side of a crop of it
LEVELS = 40  # to one unit of a channel, which is kept in a byte
TABLES = *[None] * 7, "collage", "collage", "clouds", "litter", "litter", "tiles", "cloth"
FIXED = 100  # added to the number of a thing that is in the picture of the empty table too


def made_up(rng):
    """A container, or a few solids that are joined."""
    thing, sort = Thing.draw(rng, str(rng.choice(scenes.DESIGN_KINDS))), rng.random()
    pattern = rng.choice([thing.pattern, "collage", "clouds", "cloth"], p=[0.55, 0.3, 0.1, 0.05])
    thing = replace(thing, pattern=pattern, scale=thing.scale * np.exp(rng.uniform(-0.55, 0.4)))
    if sort < 0.35:
        return thing
    if sort < 0.43:
        radii = np.sort(rng.uniform(20, 70, 3))
        parts = [vessel(*zip(radii, rng.uniform(20, 80) * np.array([0, 0.5, 1]), strict=True))]
    elif sort < 0.5:
        parts = open_box(*rng.uniform(30, 70, 2), rng.uniform(10, 30))
    else:
        parts, at = [], np.zeros(3)
        for _ in range(rng.choice([1, 1, 2, 3, 5, 8])):
            size = np.exp(rng.uniform(np.log(6), np.log(30 if parts else 55), 3))
            turn = rng.choice([0, 0, 90], 3) + (rng.uniform(-40, 40, 3) if len(parts) > 1 else 0)
            kind = str(rng.choice(["box", "cylinder", "ellipsoid"]))
            sizes = size[:2] if kind == "cylinder" else size
            parts.append(Part(kind, tuple(sizes), tuple(at), tuple(turn), rng.integers(4)))
            low, high = parts[rng.integers(len(parts))].bounds()
            at, axis = (low + high) / 2, rng.integers(3)
            at[axis] = rng.choice([low, high])[axis]
    colours = tuple(random_colour(rng) for _ in range(4))
    return replace(thing, parts=parts, colours=colours, symmetry=1, hollow=sort < 0.5)


def crowded(rng, cell, fixed):
    """Places for some things, with others in them and on them."""
    things = cell.things
    free = [index for index in rng.permutation(len(things)) if index not in fixed]
    places = cell.scatter(free[: rng.integers(5, 13)], close=0.6)
    for index, (at, _) in list(places.items()):
        below = things[index]
        small = [i for i in free if i not in places and things[i].size[0] < 0.65 * below.size[1]]
        if small and rng.random() < (0.5 if below.hollow else 0.1):
            height = 0.004 if below.hollow else below.size[2]
            places[small[0]] = [*at + rng.normal(0, 0.006, 2), height], rng.uniform(0, 6)
    return places | fixed


def examples(seed, network):
    """Yields channels, features, each pixel's thing, and each cell's hollowness and height."""
    rng = np.random.default_rng(1000 + seed)
    things = [made_up(rng) for _ in range(17)]
    things += things[:3]
    cell = Cell(rng, things, (25, 89), TABLES[seed % len(TABLES)])
    fixed = cell.scatter(range(3, 3 + rng.choice([0, 0, 2, 4])))
    fixed = {index: (1.4 * at, yaw) for index, (at, yaw) in fixed.items()}
    empty, _, before = cell.labelled(fixed, arm=rng.random() < 0.3)
    arm = cv2.dilate(np.uint8(before == len(things) + 1), np.ones((15, 15)))
    grid = np.stack(np.meshgrid(range(scenes.WIDTH), range(scenes.HEIGHT)), axis=-1)
    rays = np.float32(cell.camera.rays(grid))
    slope, above = -rays[..., 2] / np.linalg.norm(rays, axis=2), np.float32(cell.camera.pose[2])
    hollow = np.array([False, *(thing.hollow for thing in things), False])
    for _ in range(FRAMES):
        cell.relight()
        image, depth, numbers = cell.labelled(crowded(rng, cell, fixed), arm=rng.random() < 0.4)
        image, sensed = faults.softly_shaded(rng, image, numbers), cell.as_sensor(depth)
        earlier = faults.shaken(rng, empty, rng.choice([0, 0.5, 1.5]))
        if rng.random() < 0.5:
            image, earlier = (faults.cheaply_filmed(rng, each) for each in (image, earlier))
            sensed = faults.patchy(rng, sensed, numbers)
        heights = np.where(sensed > 0, above + rays[..., 2] * sensed, np.nan)
        heights = heights * rng.uniform(0.7, 1.8) + rng.normal(0, 0.002)
        heights = np.roll(heights, rng.normal(0, 1.2, 2).round().astype(int), (0, 1))
        in_pixels = (above + rays[..., 2] * depth) / depth * cell.camera.matrix[0, 0]
        marked = np.uint8(numbers + FIXED * np.isin(numbers - 1, list(fixed)))
        for zoom in (1, np.exp(rng.uniform(0.15, 1.4))):
            span = np.int32(np.divide(image.shape[:2], zoom))
            middle = rng.choice(np.argwhere(numbers[::4, ::4])) * 4
            top, left = (middle - span // 2).clip(0, image.shape[:2] - span)
            window = np.s_[top : top + span[0], left : left + span[1]]

            def cut(picture, way=cv2.INTER_AREA if zoom < 1.6 else cv2.INTER_LINEAR, at=window):
                return cv2.resize(picture[at], SIZE, interpolation=way)

            nearest, order = cv2.INTER_NEAREST_EXACT, rng.permutation(3)
            brighter = rng.uniform(1, max(1.1, 280 / np.percentile(image[::8, ::8], 99)))
            now, then = (
                cv2.convertScaleAbs(cut(each)[..., order], alpha=brighter)
                for each in (image, earlier)
            )
            table = EmptyTable.of(then, None, cut(arm, nearest) > 0)
            change = table.change(now, np.zeros(SIZE[::-1], bool))
            stack = pixel_network.channels(
                now, change and change.levels, cut(np.float32(heights), nearest), cut(slope)
            )
            height = cut(np.float32(in_pixels), nearest) * SIZE[0] / span[1] / HEIGHT_UNIT
            yield (
                np.int8((np.moveaxis(stack, 0, 2) * LEVELS).round().clip(-127, 127)),
                np.int8(
                    (np.moveaxis(pixel_network.features_of(network, now), 0, 2) * 16)
                    .round()
                    .clip(-127, 127)
                ),
                cut(marked, nearest),
                np.float16([hollow[cut(np.uint8(numbers), nearest)], height])[:, ::2, ::2],
            )
    cell.close()


def store(folder, seeds):
    network = model.load(True)
    for seed in seeds:
        for part, arrays in enumerate(zip(*examples(seed, network), strict=True)):
            np.save(folder / f"{seed}.{part}.npy", np.array(arrays))


def crop(rng, stored):
    """A square of one example, most often round a thing, with some of its inputs left out."""
    arrays = stored[rng.integers(len(stored))]
    index = rng.integers(len(arrays[0]))
    stack, features, numbers, cells = (each[index] for each in arrays)
    coarse = numbers[8::STRIDE, 8::STRIDE]
    middle = rng.integers(coarse.shape)
    if rng.random() < 0.85 and coarse.any():
        middle = rng.choice(np.argwhere(coarse == rng.choice(np.unique(coarse[coarse > 0]))))
    top, left = (middle - rng.integers(2, CROP - 2, 2)).clip(0, np.subtract(coarse.shape, CROP))

    def window(scale):
        return np.s_[top * scale : (top + CROP) * scale, left * scale : (left + CROP) * scale]

    stack, features = stack[window(STRIDE)].copy(), features[window(1)].copy()
    numbers, order = numbers[window(STRIDE)], rng.permutation(3)
    stack[..., :6] = stack[..., np.r_[order, order + 3]]
    if rng.random() < 0.22:
        stack[..., CHANGE] = 0
    else:
        numbers = numbers * (numbers < FIXED)
    if rng.random() < 0.68:
        stack[..., HEIGHTS] = 0
    elif rng.random() < 0.7:
        features[:] = 0
    cells, way = cells[:, *window(STRIDE // 2)], rng.choice([1, -1])  # mirrored or not
    return stack[:, ::way], features[:, ::way], numbers[:, ::way], cells[..., ::way]


class Network(nn.Module):
    """Makes each of its convolutions when it is first needed."""

    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList()
        self(
            torch.zeros(2, pixel_network.CHANNELS, 32, 32),
            torch.zeros(2, pixel_network.FEATURES, 2, 2),
        )

    def forward(self, stack, features):
        made = iter(list(self.blocks))

        def conv(x, inputs, outputs, side, stride=1, is_last=False):
            if (block := next(made, None)) is None:
                first = nn.Conv2d(inputs, outputs, side, stride, (side - stride) // 2, bias=is_last)
                rest = () if is_last else (nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
                self.blocks.append(block := nn.Sequential(first, *rest))
            return block(x)

        return pixel_network.layers(stack, features, conv, torch.add, nn.Upsample(scale_factor=2))

    def numbers(self):
        """With each batch normalisation folded into its convolution."""
        self.eval()
        convs = [nn.utils.fuse_conv_bn_eval(*b[:2]) if b[1:] else b[0] for b in self.blocks]
        arrays = [
            each.detach().numpy().ravel() for conv in convs for each in (conv.weight, conv.bias)
        ]
        return np.concatenate(arrays).astype("<f2")


def loss_of(out, numbers, cells):
    def entropy(logits, wanted, weights):
        each = functional.binary_cross_entropy_with_logits(logits, wanted.float(), reduction="none")
        return (each * weights).sum() / (weights.sum() + 1)

    thing, own = (numbers > 0).float()[:, None], numbers[:, ::2, ::2]
    inside, side, far = own > 0, own.shape[1], np.abs(OFFSETS).max()
    padded = functional.pad(own, (far,) * 4)

    def shifted(offsets):
        others = [padded[:, far + r :, far + c :][:, :side, :side] for r, c in offsets]
        return torch.stack(others, 1)

    around, others = shifted([(0, 1), (1, 0), (0, -1), (-1, 0)]), shifted(OFFSETS)
    contact, same = ((around > 0) & (around != own[:, None])).any(1), others == own[:, None]
    edge = (around != own[:, None]).any(1) | (~inside & (around > 0).any(1))
    height = (out[:, 6] - cells[:, 1]).abs() / (1 + cells[:, 1].abs())
    weights = (1 + 2 * edge + inside)[:, None].expand(-1, 4, -1, -1)
    return torch.stack(
        [
            3 * entropy(out[:, :4], functional.pixel_unshuffle(thing, 2), weights),
            entropy(out[:, 4], contact, inside * (1 + 2 * contact)),
            0.3 * entropy(out[:, 5], cells[:, 0], inside),
            0.7 * (height * inside).sum() / (inside.sum() + 1),
            1.5 * entropy(out[:, 7:], same, (inside[:, None] & (others > 0)) * (1 + ~same)),
        ]
    )


@torch.no_grad()
def muon_step(kernel, momentum, rate):
    """Along the momentum made orthogonal, which needs far fewer steps than Adam."""
    momentum.lerp_(kernel.grad, 0.08)
    x = kernel.grad.lerp(momentum, 0.92).flatten(1).bfloat16()
    x /= x.norm() + 1e-9
    for _ in range(5):  # Newton-Schulz
        square = x @ x.T
        x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
    kernel.mul_(1 - 0.04 * rate).sub_(x.view(kernel.shape), alpha=rate)


def train(folder, network, steps, seed=0):
    rng = np.random.default_rng(seed)
    seeds = sorted(path.name.split(".")[0] for path in folder.glob("*.3.npy"))
    stored = [[np.load(folder / f"{s}.{part}.npy", "r") for part in range(4)] for s in seeds]
    network.to(memory_format=torch.channels_last).train()
    kernels = [block[0].weight for block in network.blocks if block[1:]]
    others = [each for each in network.parameters() if all(each is not k for k in kernels)]
    optimiser = torch.optim.Adam(others, fused=True)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    total = 0
    for step in range(1, steps + 1):
        batch = zip(*(crop(rng, stored) for _ in range(BATCH)), strict=True)
        stack, features, numbers, cells = (torch.from_numpy(np.array(each)) for each in batch)
        stack, features = (each.permute(0, 3, 1, 2).bfloat16() for each in (stack, features))
        with torch.autocast("cpu"):
            out = network(stack / LEVELS, functional.dropout(features / 16, 0.1))
        losses = loss_of(out.float().contiguous(), numbers, cells.float())
        network.zero_grad()
        losses.sum().backward()
        rate = min(step / 30, 1, 1.3 * (1 - step / steps) + 0.01)
        optimiser.param_groups[0]["lr"] = 6e-3 * rate
        optimiser.step()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            muon_step(kernel, momentum, 0.015 * rate)
        total += losses.detach()
        if step % 200 == 0:
            print(step, (total / 200).numpy().round(3), flush=True)
            total = 0


if __name__ == "__main__":
    torch.manual_seed(0)
    store(kept := Path(sys.argv[1]), range(CELLS))
    train(kept, trained := Network(), STEPS)
    trained.numbers().tofile(pixel_network.WEIGHTS)
