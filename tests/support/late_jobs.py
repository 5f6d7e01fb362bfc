"""Twelve more jobs, as in lab_jobs.py. They were written after those of further_jobs.py had been
learned."""

from msgspec.structs import replace

from tests.support.further_jobs import Routed, button_machine, put_on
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
from tests.support.plan_jobs import laid_out, of_kind, shuffled, thing


class Rinsing(LabJob):
    """Flasks go on the tray. A soiled one is rinsed at the sink on its way."""

    def items(self, rng, size):
        states = rng.choice(["yes", "no"], rng.integers(1, 8)) if size else ["yes", "no"] * 2
        flasks = [thing(rng, "flask", soiled=str(each)) for each in states]
        return laid_out(rng, [fixture("sink"), fixture("tray"), *flasks])

    def equip(self, bench, rng):
        bench.rinsed = []
        bench.skills["rinse"] = lambda *_: bench.rinsed.append(bench.table.held)

    def teach(self, bench, rng):
        for flask in shuffled(rng, of_kind(bench.items, "flask")):
            yield "pick", flask.name
            if flask.attributes["soiled"] == "yes":
                yield "rinse", one(bench, "sink").name
            yield "place", one(bench, "tray").name

    def complete(self, bench):
        flasks = of_kind(bench.items, "flask")
        soiled = sorted(each.name for each in flasks if each.attributes["soiled"] == "yes")
        is_moved = at(bench, one(bench, "tray"), "flask") == flasks
        return only_moved(bench, "flask") and is_moved and sorted(bench.rinsed) == soiled


class ToolWear(Routed):
    """Each part is drilled. Whenever the drill then says that it is `worn`, it is dressed."""

    def items(self, rng, size):
        fixtures = [fixture("drill"), fixture("tray"), {"kind": "button"}]
        return laid_out(rng, fixtures + some(rng, "part", *((1, 7) if size else (4, 5))))

    def equip(self, bench, rng):
        def idle(_):
            return {"drilling": False, "worn": bool(rng.random() < 0.4)}

        machine = Machine(bench, rng, one(bench, "drill"), "part", {"drilling": True}, idle)

        def start(*_):
            bench.damage += ["drilled with a worn bit"] * bench.features["worn"]
            machine.start()

        bench.machines = [machine]
        bench.skills |= {"press": start, "dress": lambda *_: bench.publish(worn=False)}
        bench.publish(drilling=False, worn=False)
        add_noise(bench, rng)

    def teach(self, bench, rng):
        for part in shuffled(rng, of_kind(bench.items, "part")):
            yield from carry(part, one(bench, "drill"))
            yield "press", one(bench, "button").name
            bench.idle()
            yield from carry(part, one(bench, "tray"))
            if bench.features["worn"]:
                yield "dress", one(bench, "drill").name

    def end(self, bench, part):
        return one(bench, "tray")


class Interleaving(LabJob):
    """Panels are piled on the skid, with a sheet after every second one. Spare sheets stay."""

    def items(self, rng, size):
        panels = some(rng, "panel", *((1, 7) if size else (4, 5)))
        return laid_out(rng, [fixture("skid", width="0.08"), *panels, *some(rng, "sheet", 3, 5)])

    def _pile(self, bench, rng):
        sheets = shuffled(rng, of_kind(bench.items, "sheet"))
        for count, panel in enumerate(shuffled(rng, of_kind(bench.items, "panel")), 1):
            yield from [panel, *([sheets.pop()] if count % 2 == 0 else [])]

    def teach(self, bench, rng):
        top = one(bench, "skid")
        for each in self._pile(bench, rng):
            yield from carry(each, top)
            top = each

    def complete(self, bench):
        skid, count = one(bench, "skid"), len(of_kind(bench.items, "panel"))
        pile = at(bench, skid, "panel") + at(bench, skid, "sheet")
        pile.sort(key=lambda each: bench.table.places[each.name][2])
        wanted = ["panel", "panel", "sheet"] * (count // 2) + ["panel"] * (count % 2)
        kinds = [each.attributes["kind"] for each in pile]
        return only_moved(bench, "panel", "sheet") and kinds == wanted


class GuardedMill(Routed):
    """The mill's door is opened to load and unload it. Its `state` is a word."""

    def items(self, rng, size):
        fixtures = [fixture("mill"), fixture("tray"), {"kind": "door"}, {"kind": "button"}]
        return laid_out(rng, fixtures + some(rng, "part", *((1, 5) if size else (2, 3))))

    def equip(self, bench, rng):
        flags = {"state": "cutting"}, lambda _: {"state": "complete"}
        machine = Machine(bench, rng, one(bench, "mill"), "part", *flags)

        def start(*_):
            bench.damage += ["started with the door open"] * bench.features["door_open"]
            machine.start()

        def open_door(*_):
            bench.damage += ["opened while cutting"] * (machine.load is not None)
            bench.publish(door_open=True, state="idle")

        bench.machines = [machine]
        bench.skills |= {"press": start, "open": open_door}
        bench.skills["shut"] = lambda *_: bench.publish(door_open=False)
        bench.publish(door_open=False, state="idle")
        add_noise(bench, rng)

    def teach(self, bench, rng):
        door = one(bench, "door").name
        yield "open", door
        for part in shuffled(rng, of_kind(bench.items, "part")):
            yield from carry(part, one(bench, "mill"))
            yield from (("shut", door), ("press", one(bench, "button").name))
            bench.idle()
            yield "open", door
            yield from carry(part, one(bench, "tray"))
        yield "shut", door

    def end(self, bench, part):
        return one(bench, "tray")


class Barcodes(Routed):
    """Each tube is held to the scanner. If the code is not read, it goes in the other bin."""

    kind = "tube"

    def items(self, rng, size):
        bins = [fixture("bin", label="accepted"), fixture("bin", label="manual")]
        tubes = some(rng, "tube", *((1, 7) if size else (3, 4)))
        return laid_out(rng, [fixture("scanner"), *bins, *tubes])

    def equip(self, bench, rng):
        tubes = shuffled(rng, of_kind(bench.items, "tube"))
        bench.unreadable = {each.name for each in tubes[:: rng.integers(2, 4)]}

        def scan(*_):
            result = "no read" if bench.table.held in bench.unreadable else "ok"
            bench.publish(scan="busy")
            bench.later(rng.uniform(2, 4), lambda: bench.publish(scan=result))

        bench.skills["present"] = scan
        bench.publish(scan="ok")

    def teach(self, bench, rng):
        for tube in shuffled(rng, of_kind(bench.items, "tube")):
            yield from (("pick", tube.name), ("present", one(bench, "scanner").name))
            bench.idle()
            yield "place", self.end(bench, tube).name

    def end(self, bench, tube):
        return one(bench, "bin", label="manual" if tube.name in bench.unreadable else "accepted")


class Expiry(Routed):
    """Reagents with under a week left are thrown out. Other chilled ones go in the fridge."""

    kind, limits = "reagent", (7,)

    def items(self, rng, size):
        cases = rng.integers(2, size=(6, 2)) if size else [(0, 0), (0, 1), (1, 0), (1, 1), (1, 1)]
        reagents = [
            {
                "kind": "reagent",
                "days": f"{rng.uniform(7.1, 60) if is_fresh else rng.uniform(0, 6.9):.1f}",
                "chilled": "yes" if is_chilled else "no",
            }
            for is_fresh, is_chilled in cases
        ]
        return laid_out(rng, [fixture("bin"), fixture("fridge"), *reagents])

    def end(self, bench, reagent):
        if float(reagent.attributes["days"]) < 7:
            return one(bench, "bin")
        return one(bench, "fridge") if reagent.attributes["chilled"] == "yes" else None


class Oldest(Routed):
    """The three oldest cartons are shipped."""

    kind = "carton"

    def items(self, rng, size):
        ages = rng.choice(90, rng.integers(4, 10) if size else 6, replace=False)
        return laid_out(rng, [fixture("tray"), *(thing(rng, "carton", age=str(a)) for a in ages)])

    def teach(self, bench, rng):
        for carton in self._oldest(bench):
            yield from carry(carton, one(bench, "tray"))

    def _oldest(self, bench):
        return sorted(of_kind(bench.items, "carton"), key=lambda e: -int(e.attributes["age"]))[:3]

    def end(self, bench, carton):
        return one(bench, "tray") if carton in self._oldest(bench) else None


class ToppingUp(LabJob):
    """A scoop is taken up, and emptied into the hopper until its `level` is over 80."""

    limits = (80,)

    def items(self, rng, size):
        items = laid_out(rng, [fixture("hopper"), fixture("sack"), fixture("hook", width="0.08")])
        return [*items, put_on(of_kind(items, "hook")[0], "scoop", 50)]

    def equip(self, bench, rng):
        bench.scoops, bench.levels = 0, [round(rng.uniform(10, 60), 1)]

        def tip(*_):
            bench.levels.append(round(bench.levels[-1] + bench.scoops * rng.uniform(8, 14), 1))
            bench.scoops = 0
            bench.publish(level=bench.levels[-1])

        bench.skills |= {"dig": lambda *_: setattr(bench, "scoops", 1), "tip": tip}
        bench.publish(level=bench.levels[0])
        add_noise(bench, rng)

    def teach(self, bench, rng):
        yield "pick", one(bench, "scoop").name
        while bench.features["level"] <= 80:
            yield from (("dig", one(bench, "sack").name), ("tip", one(bench, "hopper").name))
        yield "place", one(bench, "hook").name

    def complete(self, bench):
        return only_moved(bench) and [each > 80 for each in bench.levels[-2:]] == [False, True]


class Addressed(Routed):
    """Each sample goes in the slot whose `position` is its own."""

    kind = "sample"

    def items(self, rng, size):
        codes = shuffled(rng, [f"{row}{column}" for row in "ABC" for column in (1, 2, 3)])
        slots = [{"kind": "slot", "position": code} for code in codes[: 7 if size else 5]]
        count = rng.integers(1, 8) if size else 3
        return laid_out(rng, slots + [thing(rng, "sample", position=c) for c in codes[:count]])

    def end(self, bench, sample):
        return one(bench, "slot", position=sample.attributes["position"])


class Incubator(Routed):
    """The incubator is switched on. Once it is at 37 degrees, all the dishes go in."""

    kind = "dish"

    def items(self, rng, size):
        dishes = some(rng, "dish", *((1, 6) if size else (2, 4)))
        return laid_out(rng, [fixture("incubator"), {"kind": "switch"}, *dishes])

    def equip(self, bench, rng):
        def warm(rate):
            degrees = bench.features["degrees"]
            bench.publish(degrees=round(min(degrees + rate, 37) + rng.normal(0, 0.05), 2))
            bench.later(1, lambda: warm(rate), is_background=degrees > 36.7)

        def check():
            is_cold = bench.features["degrees"] < 35.5
            bench.damage += ["chilled"] * bool(
                is_cold and at(bench, one(bench, "incubator"), "dish")
            )

        bench.skills["flip"] = lambda *_: warm(rng.uniform(0.3, 0.6))
        bench.watchers.append(check)
        bench.publish(degrees=round(rng.uniform(18, 24), 2))
        add_noise(bench, rng)

    def teach(self, bench, rng):
        yield "flip", one(bench, "switch").name
        while bench.features["degrees"] < 36.7:
            bench.advance(1)
        yield from super().teach(bench, rng)

    def end(self, bench, dish):
        return one(bench, "incubator")


class Bores(Routed):
    """A gauge gives each ring its `bore`. Under 19.9 is reworked, and over 20.1 is scrap."""

    kind, limits = "ring", (19.9, 20.1)

    def items(self, rng, size):
        bins = [fixture("bin", label=label) for label in ("rework", "good", "scrap")]
        rings = some(rng, "ring", *((1, 6) if size else (3, 4)))
        return laid_out(rng, [fixture("gauge"), {"kind": "button"}, *bins, *rings])

    def equip(self, bench, rng):
        rings = shuffled(rng, of_kind(bench.items, "ring"))
        bench.bands = {each.name: n % 3 for n, each in enumerate(rings, rng.integers(3))}
        machine = button_machine(bench, rng, "gauge", "ring", "probing")

        def measured(load):
            ring = bench.table.items[load[0].name]
            bore = 19.7 + 0.2 * bench.bands[ring.name] + rng.uniform(0.005, 0.195)
            attributes = ring.attributes | {"bore": f"{bore:.3f}"}
            bench.table.items[ring.name] = replace(ring, attributes=attributes)
            return {"probing": False}

        machine.idle, bench.machines, bench.skills["press"] = measured, [machine], machine.start

    def work(self, bench, ring):
        yield from carry(ring, one(bench, "gauge"))
        yield "press", one(bench, "button").name
        bench.idle()

    def end(self, bench, ring):
        return one(bench, "bin", label=("rework", "good", "scrap")[bench.bands[ring.name]])


class Exchanging(LabJob):
    """A finished part is in the chuck. It goes to the tray, a blank takes its place, and the lathe
    is started; and so on, until the last blank is left running."""

    def items(self, rng, size):
        fixtures = [fixture("chuck", width="0.08"), fixture("tray"), {"kind": "button"}]
        items = laid_out(rng, fixtures + some(rng, "part", *((1, 5) if size else (2, 3))))
        return [*items, put_on(of_kind(items, "chuck")[0], "part", 50)]

    def equip(self, bench, rng):
        bench.machine = button_machine(bench, rng, "chuck", "part", "turning")
        bench.skills["press"] = bench.machine.start

    def teach(self, bench, rng):
        *blanks, inside = of_kind(bench.items, "part")
        for blank in shuffled(rng, blanks):
            bench.idle()
            yield from carry(inside, one(bench, "tray"))
            yield from carry(inside := blank, one(bench, "chuck"))
            yield "press", one(bench, "button").name

    def complete(self, bench):
        bench.idle()
        parts = of_kind(bench.items, "part")
        return (
            only_moved(bench, "part")
            and bench.machine.did_each_once(parts[:-1])
            and len(at(bench, one(bench, "tray"), "part")) == len(parts) - 1
        )


LATE_JOBS = {
    "rinsing": Rinsing(),
    "tool wear": ToolWear(),
    "interleaving": Interleaving(),
    "guarded mill": GuardedMill(),
    "barcodes": Barcodes(),
    "expiry": Expiry(),
    "oldest": Oldest(),
    "topping up": ToppingUp(),
    "addressed": Addressed(),
    "incubator": Incubator(),
    "bores": Bores(),
    "exchanging": Exchanging(),
}
