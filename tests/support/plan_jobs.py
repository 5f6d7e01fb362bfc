"""Generated scenes, a simulated teacher for each job, and a judge that knows nothing of plans.

A job has `scene(rng, size)` -> items, `teach(items, rng)` -> (skill, target) commands, and
`complete(table, items)`. Sizes 0 are for teaching; size 1 has other counts, and other colours.
"""

import math

from tutee.plans.table import HEIGHT, Item

COLOURS = ("red", "blue", "green", "yellow", "white")


def spots(rng, count, gap=0.2, y=0.0):
    """Places in no order, on a jittered grid that begins at `y`."""
    side = math.ceil(math.sqrt(2 * count))
    cells = rng.permutation(side * side)[:count]
    return [
        (
            0.3 + gap * (cell % side) + rng.uniform(-0.02, 0.02),
            y + gap * (cell // side) + rng.uniform(-0.02, 0.02),
        )
        for cell in cells.tolist()
    ]


def laid_out(rng, described, **where):
    """Items for attributes. Their names and order say nothing of their part in the job."""
    numbers = rng.permutation(len(described)).tolist()
    items = [
        Item(f"{each['kind']}_{number}", at, each, hollow=each["kind"] in ("bin", "tray"))
        for each, number, at in zip(
            described, numbers, spots(rng, len(described), **where), strict=True
        )
    ]
    return [items[number] for number in numbers]


def thing(rng, kind, colours=COLOURS, **attributes):
    return {"kind": kind, "colour": str(rng.choice(colours)), **attributes}


def of_kind(items, kind):
    return [item for item in items if item.attributes["kind"] == kind]


def shuffled(rng, things):
    return [things[index] for index in rng.permutation(len(things))]


def is_at(table, name, at, left=0.0):
    x, y, _ = table.places[name]
    return table.held != name and math.dist((x, y), (at[0], at[1] + left)) < 0.025


def untouched(table, items):
    return all(is_at(table, item.name, item.at) for item in items)


class Sorting:
    """Every block goes in the bin of its colour. Cups stay, and some blocks are in already."""

    def scene(self, rng, size, blocks=None):
        colours = shuffled(rng, COLOURS)[: rng.integers(2, 6) if size else 2]
        count = blocks or (rng.integers(1, 13) if size else rng.integers(3, 5))
        described = [{"kind": "bin", "colour": colour, "width": "0.14"} for colour in colours]
        described += [thing(rng, "block", colours) for _ in range(count)]
        described += [thing(rng, "cup", colours) for _ in range(rng.integers(1 - size, 3))]
        items = laid_out(rng, described)
        done = of_kind(items, "bin")[: size * rng.integers(3)]
        block = {"kind": "block"}
        return items + [
            Item(f"block_{900 + n}", each.at, block | {"colour": each.attributes["colour"]})
            for n, each in enumerate(done)
        ]

    def teach(self, items, rng):
        for block in shuffled(rng, of_kind(items, "block")):
            yield from (("pick", block.name), ("place", self._bin(items, block).name))

    def complete(self, table, items):
        blocks = of_kind(items, "block")
        return untouched(table, [item for item in items if item not in blocks]) and all(
            is_at(table, block.name, self._bin(items, block).at) for block in blocks
        )

    def _bin(self, items, block):
        colour = block.attributes["colour"]
        return next(each for each in of_kind(items, "bin") if each.attributes["colour"] == colour)


class Stacking:
    """One tower of all the blocks on the mat, from the widest up. Cups stay."""

    def scene(self, rng, size):
        count = rng.integers(2, 9) if size else rng.integers(3, 5)
        widths = rng.choice(range(30, 76), count, replace=False)
        described = [thing(rng, "block", width=f"{width / 1000}") for width in widths]
        described += [thing(rng, "cup") for _ in range(rng.integers(1 - size, 3))]
        return laid_out(rng, [thing(rng, "mat", width="0.12"), *described])

    def teach(self, items, rng):
        top = of_kind(items, "mat")[0]
        for block in self._tower(items):
            yield from (("pick", block.name), ("place", top.name))
            top = block

    def complete(self, table, items):
        mat, tower = of_kind(items, "mat")[0], self._tower(items)
        return untouched(table, [item for item in items if item not in tower]) and all(
            is_at(table, block.name, mat.at)
            and math.isclose(table.places[block.name][2], (level + 1.5) * HEIGHT)
            for level, block in enumerate(tower)
        )

    def _tower(self, items):
        return sorted(of_kind(items, "block"), key=lambda each: -float(each.attributes["width"]))


class TableSetting:
    """Each mat gets a plate, a fork to its left and a cup on the plate. Spares stay where they are.

    The teacher works mat by mat, or kind by kind, and lays a fork before or after its cup.
    """

    def scene(self, rng, size):
        count = rng.integers(1, 7) if size else rng.integers(2, 4)
        described = [thing(rng, "mat", width="0.12") for _ in range(count)]
        for kind in ("plate", "fork", "cup"):
            described += [thing(rng, kind) for _ in range(count + rng.integers(2 + size))]
        return laid_out(rng, described, gap=0.3)

    def teach(self, items, rng):
        mats, plates, forks, cups = (
            shuffled(rng, of_kind(items, kind)) for kind in ("mat", "plate", "fork", "cup")
        )
        settings = []
        for mat, plate, fork, cup in zip(mats, plates, forks, cups, strict=False):
            rest = [(fork, "lay left", mat), (cup, "place", plate)]
            settings.append([(plate, "place", mat), *shuffled(rng, rest)])
        for group in settings if rng.integers(2) else zip(*settings, strict=True):
            for moved, skill, target in group:
                yield from (("pick", moved.name), (skill, target.name))

    def complete(self, table, items):
        used = []
        for mat in of_kind(items, "mat"):
            for kind, left, level in (("plate", 0, 1.5), ("cup", 0, 2.5), ("fork", 0.11, 0.5)):
                there = [i for i in of_kind(items, kind) if is_at(table, i.name, mat.at, left)]
                if len(there) != 1 or abs(table.places[there[0].name][2] - level * HEIGHT) > 1e-6:
                    return False
                used += there
        return untouched(table, [item for item in items if item not in used])


class WashingUp:
    """Cracked dishes go in the bin. The rest are wiped if dirty; then plates are piled on the mat,
    and cups go on the tray. In new scenes, some dishes begin on top of others.

    This job was written after the methods, as a test of them.
    """

    def scene(self, rng, size):
        def dish(kind):
            dirty, cracked = ("yes" if rng.random() < share else "no" for share in (0.5, 0.25))
            return thing(rng, str(kind), dirty=dirty, cracked=cracked)

        count = rng.integers(2, 11) if size else rng.integers(5, 7)
        described = [thing(rng, kind, width="0.14") for kind in ("bin", "tray", "mat")]
        described += [dish(kind) for kind in rng.choice(["plate", "cup"], count)]
        items = laid_out(rng, [*described, thing(rng, "sponge")])
        under = of_kind(items, "plate")[: size * rng.integers(3)]
        tops = [dish(kind) for kind in rng.choice(["plate", "cup"], len(under))]
        return items + [
            Item(f"{top['kind']}_{900 + n}", each.at, top)
            for n, (each, top) in enumerate(zip(under, tops, strict=True))
        ]

    def teach(self, items, rng):
        top = of_kind(items, "mat")[0]
        for dish in shuffled(rng, self._dishes(items)):
            home = self._home(items, dish)
            if dish.attributes["dirty"] == "yes" and home.attributes["kind"] != "bin":
                yield "wipe", dish.name
            is_piled = home.attributes["kind"] == "mat"
            yield from (("pick", dish.name), ("place", top.name if is_piled else home.name))
            top = dish if is_piled else top

    def complete(self, table, items):
        dishes = self._dishes(items)
        return untouched(table, [item for item in items if item not in dishes]) and all(
            is_at(table, dish.name, self._home(items, dish).at)
            and (
                dish.attributes["cracked"] == "yes"
                or table.items[dish.name].attributes["dirty"] == "no"
            )
            for dish in dishes
        )

    def _dishes(self, items):
        return of_kind(items, "plate") + of_kind(items, "cup")

    def _home(self, items, dish):
        home = {"plate": "mat", "cup": "tray"}[dish.attributes["kind"]]
        return of_kind(items, "bin" if dish.attributes["cracked"] == "yes" else home)[0]


JOBS = {"sorting": Sorting(), "stacking": Stacking(), "table-setting": TableSetting()}
LATER_JOBS = {"washing up": WashingUp()}
