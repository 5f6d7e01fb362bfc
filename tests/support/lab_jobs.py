"""Jobs from machine tending, kitting and lab automation, each with a simulated teacher and a judge
that knows nothing of plans.

`items(rng, size)` is a scene: size 0 for teaching, and size 1 for a new one, with other counts.
`equip` wires up its machines, which note in `bench.damage` whatever would break a real one.
`teach` yields (skill, target) commands, and pauses with `bench.idle`. The teacher shows each case
of a job at least once, and knows its `limits`.
"""

import math

from msgspec.structs import replace

from tests.support.plan_jobs import is_at, laid_out, of_kind, shuffled, thing, untouched
from tests.support.plan_simulator import Bench
from tutee.plans.table import Item


class LabJob:
    limits = ()

    def bench(self, rng, size):
        bench = Bench(self.items(rng, size), seed=rng.integers(1 << 30))
        self.equip(bench, rng)
        return bench

    def equip(self, bench, rng):
        pass

    def demonstrations(self, rng, count=3):
        benches = [self.bench(rng, 0) for _ in range(count)]
        return [bench.show(self.teach(bench, rng)) for bench in benches]


def some(rng, kind, low, high, **attributes):
    return [thing(rng, kind, **attributes) for _ in range(rng.integers(low, high + 1))]


def fixture(kind, **attributes):
    return {"kind": kind, "width": "0.14", **attributes}


def one(bench, kind, **attributes):
    wanted = attributes.items()
    return next(each for each in of_kind(bench.items, kind) if wanted <= each.attributes.items())


def at(bench, place, kind):
    return [each for each in of_kind(bench.items, kind) if is_at(bench.table, each.name, place.at)]


def carry(what, to, skill="place"):
    return ("pick", what.name), (skill, to.name)


def only_moved(bench, *kinds):
    others = [each for each in bench.items if each.attributes["kind"] not in kinds]
    return not bench.damage and not bench.table.held and untouched(bench.table, others)


class Machine:
    """Works on what is in it for a while. Its flags follow the button with a lag."""

    def __init__(self, bench, rng, place, kind, busy, idle, capacity=1):
        self.bench, self.rng, self.place, self.kind = bench, rng, place, kind
        self.busy, self.idle, self.capacity = busy, idle, capacity
        self.load, self.worked = None, []
        bench.watchers.append(self._check)

    def start(self, *_):
        if self.load is not None or not at(self.bench, self.place, self.kind):
            self.bench.damage.append("started while running, or empty")
            return
        self.load = at(self.bench, self.place, self.kind)
        self.bench.later(self.rng.uniform(0.1, 1.4), lambda: self.bench.publish(**self.busy))
        self.bench.later(self.rng.uniform(8, 30), self._finish)

    def _finish(self):
        load, self.load = self.load, None
        self.worked += [each.name for each in load]
        self.bench.publish(**self.idle(load))

    def _check(self):
        inside = at(self.bench, self.place, self.kind)
        if len(inside) > self.capacity or self.load not in (None, inside):
            self.bench.damage.append("overloaded, or reached into while running")

    def did_each_once(self, items):
        return sorted(self.worked) == sorted(each.name for each in items)


def add_noise(bench, rng):
    """Features that have nothing to do with the job."""

    def publish():
        bench.publish(humidity=round(rng.uniform(40, 50), 1), uptime=round(bench.clock))
        if rng.random() < 0.1:
            bench.publish(compressor=not bench.features["compressor"])
        bench.later(1.0, publish, is_background=True)

    bench.publish(compressor=False)
    publish()


class Lathe(LabJob):
    """Each blank is loaded, the button is pressed, and when `finished` it goes in the tray."""

    def items(self, rng, size):
        fixtures = [fixture("lathe"), fixture("tray"), {"kind": "button"}]
        return laid_out(rng, fixtures + some(rng, "blank", *((1, 7) if size else (2, 3))))

    def equip(self, bench, rng):
        flags = {"finished": False}, lambda _: {"finished": True}
        bench.machine = Machine(bench, rng, one(bench, "lathe"), "blank", *flags)
        bench.skills["press"] = bench.machine.start
        bench.publish(finished=bool(rng.integers(2)))
        add_noise(bench, rng)

    def teach(self, bench, rng):
        for blank in shuffled(rng, of_kind(bench.items, "blank")):
            yield from carry(blank, one(bench, "lathe"))
            yield "press", one(bench, "button").name
            bench.idle()
            yield from carry(blank, one(bench, "tray"))

    def complete(self, bench):
        blanks = of_kind(bench.items, "blank")
        return (
            only_moved(bench, "blank")
            and bench.machine.did_each_once(blanks)
            and at(bench, one(bench, "tray"), "blank") == blanks
        )


class Tolerance(LabJob):
    """Parts of 0.4 to 0.6 kg go in one bin, and the rest in another."""

    limits = (0.4, 0.6)

    def items(self, rng, size):
        weights = [*rng.uniform(0.2, 0.8, rng.integers(1, 11) if size else 1)]
        weights += [] if size else [rng.uniform(low, low + 0.2) for low in (0.2, 0.4, 0.6)]
        parts = [thing(rng, "part", weight=f"{weight:.3f}") for weight in weights]
        return laid_out(rng, [fixture("bin", label="good"), fixture("bin", label="scrap"), *parts])

    def teach(self, bench, rng):
        for part in shuffled(rng, of_kind(bench.items, "part")):
            yield from carry(part, self._bin(bench, part))

    def complete(self, bench):
        return only_moved(bench, "part") and all(
            is_at(bench.table, part.name, self._bin(bench, part).at)
            for part in of_kind(bench.items, "part")
        )

    def _bin(self, bench, part):
        is_good = 0.4 <= float(part.attributes["weight"]) <= 0.6
        return one(bench, "bin", label="good" if is_good else "scrap")


class Layers(LabJob):
    """Boxes are piled on the slots, a layer at a time."""

    def items(self, rng, size):
        slots = [fixture("slot", width="0.08")] * (rng.integers(2, 5) if size else 3)
        return laid_out(rng, slots + some(rng, "box", *((1, 12) if size else (4, 7))))

    def teach(self, bench, rng):
        tops = shuffled(rng, of_kind(bench.items, "slot"))
        for box in shuffled(rng, of_kind(bench.items, "box")):
            yield from carry(box, tops[0])
            tops = [*tops[1:], box]

    def complete(self, bench):
        piles = [len(at(bench, slot, "box")) for slot in of_kind(bench.items, "slot")]
        is_all = sum(piles) == len(of_kind(bench.items, "box"))
        return only_moved(bench, "box") and is_all and max(piles) - min(piles) <= 1


class Rows(LabJob):
    """Boxes go in rows of three from a corner mark, each laid beside an earlier one."""

    row, rows, shown = 3, 100, (4, 7)

    def items(self, rng, size):
        mark = Item("mark", (rng.uniform(0.2, 0.4), rng.uniform(-0.9, -0.7)), {"kind": "mark"})
        return [mark, *laid_out(rng, some(rng, "box", *((1, 12) if size else self.shown)))]

    def teach(self, bench, rng):
        boxes, layer = shuffled(rng, of_kind(bench.items, "box")), self.row * self.rows
        for count, box in enumerate(boxes):
            if count == 0:
                yield from carry(box, one(bench, "mark"))
            elif count >= layer:
                yield from carry(box, boxes[count - layer])
            elif count % self.row:
                yield from carry(box, boxes[count - 1], "lay left")
            else:
                yield from carry(box, boxes[count - self.row], "lay behind")

    def complete(self, bench):
        (x, y), boxes = one(bench, "mark").at, of_kind(bench.items, "box")
        places, layer = [bench.table.places[box.name] for box in boxes], self.row * self.rows

        def is_filled(count):
            cell = x + 0.11 * (count % layer // self.row), y + 0.11 * (count % self.row)
            return sum(math.dist(cell, place[:2]) < 0.02 for place in places) > count // layer

        return only_moved(bench, "box") and all(map(is_filled, range(len(boxes))))


class Kits(LabJob):
    """Each tray gets two screws and a bracket. Spares stay where they are."""

    contents = (("screw", 2), ("bracket", 1))

    def items(self, rng, size):
        trays = rng.integers(1, 5) if size else 2
        described = [fixture("tray")] * trays
        for kind, count in self.contents:
            described += some(rng, kind, count * trays, count * trays + 3)
        return laid_out(rng, described)

    def teach(self, bench, rng):
        stock = {kind: shuffled(rng, of_kind(bench.items, kind)) for kind, _ in self.contents}
        for tray in shuffled(rng, of_kind(bench.items, "tray")):
            for kind in shuffled(rng, [k for k, count in self.contents for _ in range(count)]):
                yield from carry(stock[kind].pop(), tray)

    def complete(self, bench):
        return only_moved(bench, "screw", "bracket") and all(
            len(at(bench, tray, kind)) == count
            for tray in of_kind(bench.items, "tray")
            for kind, count in self.contents
        )


class LeakTest(LabJob):
    """Each valve is tested, and goes in the bin that the tester's `result` calls for."""

    def items(self, rng, size):
        bins = [fixture("bin", label="good"), fixture("bin", label="rework")]
        valves = some(rng, "valve", *((1, 7) if size else (3, 4)))
        return laid_out(rng, [fixture("tester"), {"kind": "button"}, *bins, *valves])

    def equip(self, bench, rng):
        valves = shuffled(rng, of_kind(bench.items, "valve"))
        bench.leaky = [each for n, each in enumerate(valves) if n % 3 == 1]

        def idle(load):
            return {"testing": False, "result": "fail" if load[0] in bench.leaky else "pass"}

        bench.machine = Machine(bench, rng, one(bench, "tester"), "valve", {"testing": True}, idle)
        bench.skills["press"] = bench.machine.start
        bench.publish(testing=False, result="pass")
        add_noise(bench, rng)

    def teach(self, bench, rng):
        for valve in shuffled(rng, of_kind(bench.items, "valve")):
            yield from carry(valve, one(bench, "tester"))
            yield "press", one(bench, "button").name
            bench.idle()
            yield from carry(valve, self._bin(bench, valve))

    def complete(self, bench):
        valves = of_kind(bench.items, "valve")
        return (
            only_moved(bench, "valve")
            and bench.machine.did_each_once(valves)
            and all(is_at(bench.table, each.name, self._bin(bench, each).at) for each in valves)
        )

    def _bin(self, bench, valve):
        return one(bench, "bin", label="rework" if valve in bench.leaky else "good")


class Racking(LabJob):
    """Tubes go in a rack's free wells in reading order, the most urgent first."""

    def items(self, rng, size):
        x, y = rng.uniform(0.2, 0.4), rng.uniform(-0.9, -0.7)
        cells = [(x + 0.08 * (n // 4), y + 0.08 * (n % 4)) for n in range(12)]
        wells = [
            Item(f"well_{number}", cell, {"kind": "well"})
            for number, cell in zip(rng.permutation(12).tolist(), cells, strict=True)
        ]
        blocked = shuffled(rng, cells)[: rng.integers(3)]
        plugs = [Item(f"plug_{n}", cell, {"kind": "plug"}) for n, cell in enumerate(blocked)]
        due = rng.choice(range(5, 90), rng.integers(1, 10) if size else 5, replace=False)
        tubes = laid_out(rng, [thing(rng, "tube", due=str(minutes)) for minutes in due])
        return [*shuffled(rng, wells), *plugs, *tubes]

    def teach(self, bench, rng):
        for tube, well in self._pairs(bench):
            yield from carry(tube, well)

    def complete(self, bench):
        return only_moved(bench, "tube") and all(
            is_at(bench.table, tube.name, well.at) for tube, well in self._pairs(bench)
        )

    def _pairs(self, bench):
        tubes = sorted(of_kind(bench.items, "tube"), key=lambda each: int(each.attributes["due"]))
        wells = [each for each in of_kind(bench.items, "well") if not at(bench, each, "plug")]
        return zip(tubes, sorted(wells, key=lambda each: each.at), strict=False)


class Centrifuge(LabJob):
    """Tubes are spun three at a time, and then go in the tray."""

    def items(self, rng, size):
        fixtures = [fixture("centrifuge"), fixture("tray"), {"kind": "button"}]
        items = laid_out(rng, fixtures + some(rng, "tube", *((1, 10) if size else (4, 7))))
        return [replace(i, hollow=i.hollow or i.name.startswith("centrifuge")) for i in items]

    def equip(self, bench, rng):
        flags = {"state": "spinning"}, lambda _: {"state": "idle"}
        bench.machine = Machine(bench, rng, one(bench, "centrifuge"), "tube", *flags, capacity=3)
        bench.skills["press"] = bench.machine.start
        bench.publish(state="idle")

    def teach(self, bench, rng):
        tubes = shuffled(rng, of_kind(bench.items, "tube"))
        for batch in (tubes[first : first + 3] for first in range(0, len(tubes), 3)):
            for tube in batch:
                yield from carry(tube, one(bench, "centrifuge"))
            yield "press", one(bench, "button").name
            bench.idle()
            for tube in shuffled(rng, batch):
                yield from carry(tube, one(bench, "tray"))

    def complete(self, bench):
        tubes = of_kind(bench.items, "tube")
        return (
            only_moved(bench, "tube")
            and bench.machine.did_each_once(tubes)
            and at(bench, one(bench, "tray"), "tube") == tubes
        )


LAB_JOBS = {
    "lathe": Lathe(),
    "tolerance": Tolerance(),
    "layers": Layers(),
    "rows": Rows(),
    "kits": Kits(),
    "leak test": LeakTest(),
    "racking": Racking(),
    "centrifuge": Centrifuge(),
}


class Household(LabJob):
    """One of the jobs of plan_jobs.py."""

    def __init__(self, job):
        self.job, self.items = job, job.scene

    def teach(self, bench, rng):
        return self.job.teach(bench.items, rng)

    def complete(self, bench):
        return self.job.complete(bench.table, bench.items)
