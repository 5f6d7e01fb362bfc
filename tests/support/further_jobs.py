"""Fourteen more jobs, as in lab_jobs.py. They were written once the learner was finished."""

import math

from tests.support.lab_jobs import (
    LabJob,
    Machine,
    add_noise,
    at,
    carry,
    fixture,
    one,
    only_moved,
    some,
)
from tests.support.plan_jobs import is_at, laid_out, of_kind, shuffled, thing
from tutee.plans.table import Item


def put_on(base, kind, number):
    return Item(f"{kind}_{number}", base.at, {"kind": kind})


def button_machine(bench, rng, kind, part, flag):
    """Its own button starts it, and `flag` is true while it runs."""
    machine = Machine(bench, rng, one(bench, kind), part, {flag: True}, lambda _: {flag: False})
    bench.publish(**{flag: False})
    return machine


class Routed(LabJob):
    """Each thing of one `kind` ends at `end(bench, thing)`, or stays if that is None."""

    kind = "part"

    def teach(self, bench, rng):
        for each in shuffled(rng, of_kind(bench.items, self.kind)):
            if end := self.end(bench, each):
                yield from self.work(bench, each)
                yield from carry(each, end)

    def work(self, bench, part):
        return ()

    def complete(self, bench):
        things = of_kind(bench.items, self.kind)
        return (
            only_moved(bench, self.kind)
            and all(machine.did_each_once(things) for machine in getattr(bench, "machines", ()))
            and all(is_at(bench.table, e.name, (self.end(bench, e) or e).at) for e in things)
        )


class MillAndWash(Routed):
    """Each part is milled, then washed, then put in the tray. Each machine has its own button."""

    def items(self, rng, size):
        buttons = [{"kind": "button", "label": label} for label in ("milling", "washing")]
        fixtures = [fixture("mill"), fixture("washer"), fixture("tray"), *buttons]
        return laid_out(rng, fixtures + some(rng, "part", *((1, 5) if size else (2, 3))))

    def equip(self, bench, rng):
        mill = button_machine(bench, rng, "mill", "part", "spindle")
        washer = button_machine(bench, rng, "washer", "part", "pump")
        first = one(bench, "button", label="milling").name
        bench.machines = [mill, washer]
        bench.skills["press"] = lambda _, button: (mill if button == first else washer).start()
        add_noise(bench, rng)

    def work(self, bench, part):
        for kind, label in (("mill", "milling"), ("washer", "washing")):
            yield from carry(part, one(bench, kind))
            yield "press", one(bench, "button", label=label).name
            bench.idle()

    def end(self, bench, part):
        return one(bench, "tray")


class Checkweigher(Routed):
    """Each pack is put on the scale. Once that is steady, 240 to 260 g is shipped."""

    kind, limits = "pack", (240, 260)

    def items(self, rng, size):
        bins = [fixture("bin", label="ship"), fixture("bin", label="reject")]
        return laid_out(
            rng, [fixture("scale"), *bins, *some(rng, "pack", *((1, 6) if size else (4, 4)))]
        )

    def equip(self, bench, rng):
        packs, scale = shuffled(rng, of_kind(bench.items, "pack")), one(bench, "scale")
        bands = [(240, 260), (220, 240), (260, 280)]
        bench.grams = {p.name: round(rng.uniform(*bands[n % 3]), 1) for n, p in enumerate(packs)}
        loads = [[]]

        def weigh():
            if (load := at(bench, scale, "pack")) != loads[-1]:
                loads.append(load)
                grams = sum(bench.grams[each.name] for each in load)
                bench.publish(steady=not load, grams=0.0)
                if load:
                    bench.later(rng.uniform(3, 6), lambda: bench.publish(steady=True, grams=grams))

        bench.watchers.append(weigh)
        bench.publish(steady=True, grams=0.0)

    def work(self, bench, pack):
        yield from carry(pack, one(bench, "scale"))
        bench.idle()

    def end(self, bench, pack):
        return one(bench, "bin", label="ship" if 240 <= bench.grams[pack.name] <= 260 else "reject")


class Staining(Routed):
    """Each slide stays in the stain for 30 s by the teacher's watch, and then goes in the tray."""

    kind = "slide"

    def items(self, rng, size):
        slides = some(rng, "slide", *((1, 5) if size else (2, 3)))
        return laid_out(rng, [fixture("bath"), fixture("tray"), *slides])

    def equip(self, bench, rng):
        since = {}

        def time_it():
            inside = {each.name for each in at(bench, one(bench, "bath"), "slide")}
            for name in since.keys() - inside:
                bench.damage += ["badly stained"] * (not 26 < bench.clock - since.pop(name) < 38)
            since.update(dict.fromkeys(inside - since.keys(), bench.clock))

        bench.watchers.append(time_it)
        bench.soak = lambda: bench.advance(rng.uniform(28, 32))
        add_noise(bench, rng)

    def work(self, bench, slide):
        yield from carry(slide, one(bench, "bath"))
        bench.soak()

    def end(self, bench, slide):
        return one(bench, "tray")


class Gauging(Routed):
    """A shaft is good if it is over 50 mm long and under 12 mm across. The others are left."""

    kind, limits = "shaft", (50, 12)

    def items(self, rng, size):
        def shaft(is_long, is_thin):
            length, across = (
                rng.uniform(0, 15) * (is_long or -1),
                rng.uniform(0, 3) * (is_thin or -1),
            )
            return thing(rng, "shaft", length=f"{50 + length:.2f}", diameter=f"{12 - across:.2f}")

        cases = rng.integers(2, size=(6, 2)) if size else [(1, 1), (1, 1), (1, 0), (0, 1), (0, 0)]
        return laid_out(rng, [fixture("tray"), *(shaft(*case) for case in cases)])

    def end(self, bench, shaft):
        length, across = (float(shaft.attributes[key]) for key in ("length", "diameter"))
        return one(bench, "tray") if length > 50 and across < 12 else None


class Eggs(Routed):
    """Eggs go in four trays by their weight."""

    kind, limits, sizes = "egg", (53, 63, 73), ("small", "medium", "large", "jumbo")

    def items(self, rng, size):
        lows = rng.choice([43, 53, 63, 73], rng.integers(1, 10)) if size else [43, 53, 63, 73]
        eggs = [
            thing(rng, "egg", ("white", "brown"), grams=f"{low + rng.uniform(0.1, 9.9):.2f}")
            for low in lows
        ]
        return laid_out(rng, [*(fixture("tray", label=label) for label in self.sizes), *eggs])

    def end(self, bench, egg):
        grade = sum(float(egg.attributes["grams"]) > limit for limit in self.limits)
        return one(bench, "tray", label=self.sizes[grade])


class NearestBin(Routed):
    """Each swab goes in the bin that is nearest to it."""

    kind = "swab"

    def items(self, rng, size):
        while True:
            bins = [fixture("bin")] * (rng.integers(2, 5) if size else 3)
            items = laid_out(rng, bins + some(rng, "swab", *((1, 7) if size else (3, 4))))
            ways = [
                sorted(math.dist(swab.at, each.at) for each in of_kind(items, "bin"))
                for swab in of_kind(items, "swab")
            ]
            if all(second - first > 0.03 for first, second, *_ in ways):
                return items

    def end(self, bench, swab):
        return min(of_kind(bench.items, "bin"), key=lambda each: math.dist(each.at, swab.at))


class Totes(LabJob):
    """Cartons go in the totes by their numbers, each up to its own `capacity`."""

    def items(self, rng, size):
        capacities = rng.integers(1, 5, rng.integers(2, 5) if size else 3).tolist()
        totes = [fixture("bin", capacity=str(each)) for each in capacities]
        most = sum(capacities)
        return laid_out(rng, totes + some(rng, "carton", 1 if size else most - 1, most))

    def _turns(self, bench):
        totes = sorted(of_kind(bench.items, "bin"), key=lambda each: int(each.name.split("_")[1]))
        turns = [tote for tote in totes for _ in range(int(tote.attributes["capacity"]))]
        return turns[: len(of_kind(bench.items, "carton"))]

    def teach(self, bench, rng):
        cartons = shuffled(rng, of_kind(bench.items, "carton"))
        for carton, tote in zip(cartons, self._turns(bench), strict=True):
            yield from carry(carton, tote)

    def complete(self, bench):
        return only_moved(bench, "carton") and all(
            len(at(bench, tote, "carton")) == self._turns(bench).count(tote)
            for tote in of_kind(bench.items, "bin")
        )


class LeastFull(LabJob):
    """Each loose bearing goes in the bin that holds fewest. Those in bins stay there."""

    def items(self, rng, size):
        bins = [fixture("bin")] * (rng.integers(2, 5) if size else 3)
        items = laid_out(rng, bins + some(rng, "bearing", *((1, 8) if size else (3, 5))))
        full = [each for each in of_kind(items, "bin") for _ in range(rng.integers(4))]
        return items + [
            Item(f"bearing_{50 + n}", each.at, thing(rng, "bearing")) for n, each in enumerate(full)
        ]

    def _parts(self, bench):
        places = [each.at for each in of_kind(bench.items, "bin")]
        bearings = of_kind(bench.items, "bearing")
        before = [sum(each.at == place for each in bearings) for place in places]
        return [each for each in bearings if each.at not in places], before

    def teach(self, bench, rng):
        for bearing in shuffled(rng, self._parts(bench)[0]):
            bins = shuffled(rng, of_kind(bench.items, "bin"))
            yield from carry(bearing, min(bins, key=lambda each: len(at(bench, each, "bearing"))))

    def complete(self, bench):
        loose, counts = self._parts(bench)
        for _ in loose:
            counts[counts.index(min(counts))] += 1
        now = [len(at(bench, each, "bearing")) for each in of_kind(bench.items, "bin")]
        return only_moved(bench, "bearing") and sorted(now) == sorted(counts)


class OrderPicking(LabJob):
    """The tray gets as many bolts and as many nuts as the order says."""

    def items(self, rng, size):
        return laid_out(rng, [fixture("tray"), *some(rng, "bolt", 5, 7), *some(rng, "nut", 5, 7)])

    def equip(self, bench, rng):
        bench.publish(bolts=int(rng.integers(1, 5)), nuts=int(rng.integers(1, 5)))
        add_noise(bench, rng)

    def teach(self, bench, rng):
        for kind in ("bolt", "nut"):
            for each in shuffled(rng, of_kind(bench.items, kind))[: bench.features[f"{kind}s"]]:
                yield from carry(each, one(bench, "tray"))

    def complete(self, bench):
        return only_moved(bench, "bolt", "nut") and all(
            len(at(bench, one(bench, "tray"), kind)) == bench.features[f"{kind}s"]
            for kind in ("bolt", "nut")
        )


class Decapping(LabJob):
    """A tube's cap, if it has one, goes in the bin. The tube then goes in the tray."""

    def items(self, rng, size):
        tubes = some(rng, "tube", *((1, 6) if size else (3, 4)))
        items = laid_out(rng, [fixture("bin"), fixture("tray"), *tubes])
        capped = of_kind(items, "tube")[rng.integers(2) :]
        return items + [put_on(tube, "cap", 50 + n) for n, tube in enumerate(shuffled(rng, capped))]

    def teach(self, bench, rng):
        for tube in shuffled(rng, of_kind(bench.items, "tube")):
            for cap in at(bench, tube, "cap"):
                yield from carry(cap, one(bench, "bin"))
            yield from carry(tube, one(bench, "tray"))

    def complete(self, bench):
        return only_moved(bench, "tube", "cap") and all(
            at(bench, one(bench, place), kind) == of_kind(bench.items, kind)
            for kind, place in (("cap", "bin"), ("tube", "tray"))
        )


class PlateReader(LabJob):
    """Plates come off the top of one stack, are read, and are stacked on another."""

    def items(self, rng, size):
        nests = [fixture("nest", label=label, width="0.08") for label in ("input", "output")]
        items = laid_out(rng, [fixture("reader"), {"kind": "button"}, *nests])
        source = next(each for each in items if each.attributes.get("label") == "input")
        numbers = rng.permutation(rng.integers(1, 7) if size else rng.integers(2, 4))
        return items + [put_on(source, "plate", 50 + n) for n in numbers]

    def equip(self, bench, rng):
        bench.machine = button_machine(bench, rng, "reader", "plate", "reading")
        bench.skills["press"] = bench.machine.start

    def teach(self, bench, rng):
        top = one(bench, "nest", label="output")
        for plate in reversed(of_kind(bench.items, "plate")):
            yield from carry(plate, one(bench, "reader"))
            yield "press", one(bench, "button").name
            bench.idle()
            yield from carry(plate, top)
            top = plate

    def complete(self, bench):
        plates = of_kind(bench.items, "plate")
        return (
            only_moved(bench, "plate")
            and bench.machine.did_each_once(plates)
            and at(bench, one(bench, "nest", label="output"), "plate") == plates
        )


class Assembly(LabJob):
    """Each housing gets a board, and then a lid on the board. Spares stay."""

    def items(self, rng, size):
        count = rng.integers(1, 5) if size else rng.integers(2, 4)
        spares = [each for kind in ("board", "lid") for each in some(rng, kind, count, count + 2)]
        return laid_out(rng, [fixture("housing", width="0.08")] * count + spares)

    def teach(self, bench, rng):
        kinds = (shuffled(rng, of_kind(bench.items, k)) for k in ("housing", "board", "lid"))
        for housing, board, lid in zip(*kinds, strict=False):
            yield from carry(board, housing)
            yield from carry(lid, board)

    def complete(self, bench):
        def pile(housing):
            on = at(bench, housing, "board") + at(bench, housing, "lid")
            on.sort(key=lambda each: bench.table.places[each.name][2])
            return [each.attributes["kind"] for each in on]

        housings = of_kind(bench.items, "housing")
        return only_moved(bench, "board", "lid") and all(
            pile(each) == ["board", "lid"] for each in housings
        )


class Pipetting(LabJob):
    """The pipette is taken from its stand, draws from the reservoir before each well that it
    fills, and is put back."""

    def items(self, rng, size):
        wells = [{"kind": "well"}] * (rng.integers(1, 9) if size else rng.integers(3, 5))
        items = laid_out(rng, [fixture("reservoir"), fixture("stand", width="0.08"), *wells])
        return [*items, put_on(of_kind(items, "stand")[0], "pipette", 50)]

    def equip(self, bench, rng):
        bench.drawn, bench.filled = [], []

        def draw(_, source):
            bench.damage += ["overdrawn"] * (bool(bench.drawn) or not bench.table.held)
            bench.drawn.append(source)

        def dispense(_, well):
            bench.filled += [(source, well) for source in bench.drawn]
            bench.drawn.clear()

        bench.skills |= {"draw": draw, "dispense": dispense}

    def teach(self, bench, rng):
        yield "pick", one(bench, "pipette").name
        for well in shuffled(rng, of_kind(bench.items, "well")):
            yield from (("draw", one(bench, "reservoir").name), ("dispense", well.name))
        yield "place", one(bench, "stand").name

    def complete(self, bench):
        source = one(bench, "reservoir").name
        wanted = sorted((source, well.name) for well in of_kind(bench.items, "well"))
        return only_moved(bench) and sorted(bench.filled) == wanted


class Press(Routed):
    """Each bush is pressed. After every second one, the swarf is blown off the empty press."""

    kind = "bush"

    def items(self, rng, size):
        fixtures = [fixture("die"), fixture("tray"), {"kind": "button"}]
        return laid_out(rng, fixtures + some(rng, "bush", *((1, 7) if size else (4, 5))))

    def equip(self, bench, rng):
        machine, bench.swarf = button_machine(bench, rng, "die", "bush", "pressing"), 0

        def start(*_):
            bench.damage += ["pressed on swarf"] * (bench.swarf == 2)
            bench.swarf += 1
            machine.start()

        bench.machines = [machine]
        bench.skills |= {"press": start, "blow": lambda *_: setattr(bench, "swarf", 0)}

    def teach(self, bench, rng):
        for count, bush in enumerate(shuffled(rng, of_kind(bench.items, "bush")), 1):
            yield from carry(bush, one(bench, "die"))
            yield "press", one(bench, "button").name
            bench.idle()
            yield from carry(bush, one(bench, "tray"))
            if count % 2 == 0:
                yield "blow", one(bench, "die").name

    def end(self, bench, bush):
        return one(bench, "tray")


FURTHER_JOBS = {
    "mill and wash": MillAndWash(),
    "checkweigher": Checkweigher(),
    "staining": Staining(),
    "gauging": Gauging(),
    "eggs": Eggs(),
    "nearest bin": NearestBin(),
    "totes": Totes(),
    "least full": LeastFull(),
    "order picking": OrderPicking(),
    "decapping": Decapping(),
    "plate reader": PlateReader(),
    "assembly": Assembly(),
    "pipetting": Pipetting(),
    "press": Press(),
}
