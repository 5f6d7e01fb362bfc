"""Four more jobs, as in lab_jobs.py. They were set aside while the learner was written."""

import math

from tests.support.lab_jobs import (
    LabJob,
    Machine,
    Rows,
    add_noise,
    at,
    carry,
    fixture,
    one,
    only_moved,
    some,
)
from tests.support.plan_jobs import is_at, laid_out, of_kind, shuffled, thing


class Furnace(LabJob):
    """Each crucible is fired behind a closed door, which opens only once the furnace has cooled.
    It then goes on the nearest free tile."""

    def items(self, rng, size):
        crucibles = some(rng, "crucible", *((1, 5) if size else (2, 3)))
        tiles = [fixture("tile", width="0.08")] * (len(crucibles) + 2)
        return laid_out(rng, [fixture("furnace"), {"kind": "handle"}, *tiles, *crucibles])

    def equip(self, bench, rng):
        def cooled(_):
            return {"temperature": round(rng.uniform(45, 50), 1)}

        def shut(*_):
            bench.publish(door="closed")
            bench.machine.start()

        def open_(*_):
            bench.damage += ["opened while hot"] * (bench.machine.load is not None)
            bench.publish(door="open")

        hot = {"temperature": 600.0}
        bench.machine = Machine(bench, rng, one(bench, "furnace"), "crucible", hot, cooled)
        bench.skills |= {"shut": shut, "pull": open_}
        bench.publish(door="open", temperature=22.0)
        add_noise(bench, rng)

    def teach(self, bench, rng):
        furnace, handle = one(bench, "furnace"), one(bench, "handle")
        for crucible in shuffled(rng, of_kind(bench.items, "crucible")):
            yield from carry(crucible, furnace)
            yield "shut", handle.name
            bench.idle()
            yield "pull", handle.name
            yield from carry(crucible, self._free_tiles(bench)[0])

    def complete(self, bench):
        crucibles = of_kind(bench.items, "crucible")
        used = self._tiles(bench)[: len(crucibles)]
        return (
            only_moved(bench, "crucible")
            and bench.machine.did_each_once(crucibles)
            and all(len(at(bench, tile, "crucible")) == 1 for tile in used)
        )

    def _tiles(self, bench):
        furnace = one(bench, "furnace")
        return sorted(of_kind(bench.items, "tile"), key=lambda each: math.dist(each.at, furnace.at))

    def _free_tiles(self, bench):
        return [tile for tile in self._tiles(bench) if not at(bench, tile, "crucible")]


class Grading(LabJob):
    """Rods go in three bins by their length, but a bent one is scrapped."""

    limits = (40, 70)

    def items(self, rng, size):
        def rod(low, high, bent):
            return thing(rng, "rod", length=f"{rng.uniform(low, high):.1f}", bent=bent)

        count = rng.integers(1, 11) if size else 1
        rods = [rod(10, 100, "yes" if rng.random() < 0.2 else "no") for _ in range(count)]
        if not size:
            rods += [rod(10, 100, "yes"), *(rod(low, low + 30, "no") for low in (10, 40, 70))]
        bins = [fixture("bin", label=label) for label in ("short", "medium", "long", "scrap")]
        return laid_out(rng, bins + rods)

    def teach(self, bench, rng):
        for rod in shuffled(rng, of_kind(bench.items, "rod")):
            yield from carry(rod, self._bin(bench, rod))

    def complete(self, bench):
        return only_moved(bench, "rod") and all(
            is_at(bench.table, rod.name, self._bin(bench, rod).at)
            for rod in of_kind(bench.items, "rod")
        )

    def _bin(self, bench, rod):
        length = float(rod.attributes["length"])
        grade = "short" if length <= 40 else "medium" if length <= 70 else "long"
        return one(bench, "bin", label="scrap" if rod.attributes["bent"] == "yes" else grade)


class Pallet(Rows):
    """Boxes go two by two on a pallet, layer upon layer."""

    row, rows, shown = 2, 2, (5, 7)


class Dosing(LabJob):
    """Each vial is dosed on the balance, and packed once that has settled. A tray takes four, and
    is filled before the next is begun."""

    def items(self, rng, size):
        vials = some(rng, "vial", *((1, 11) if size else (5, 7)))
        return laid_out(rng, [fixture("balance"), *[fixture("tray")] * 3, *vials])

    def equip(self, bench, rng):
        flags = {"stable": False}, lambda _: {"stable": True, "mass": rng.uniform(4.9, 5.1)}
        bench.machine = Machine(bench, rng, one(bench, "balance"), "vial", *flags)
        bench.skills["dose"] = bench.machine.start
        bench.publish(stable=True, mass=0.0)

    def teach(self, bench, rng):
        trays = shuffled(rng, of_kind(bench.items, "tray"))
        for count, vial in enumerate(shuffled(rng, of_kind(bench.items, "vial"))):
            yield from carry(vial, one(bench, "balance"))
            yield "dose", vial.name
            bench.idle()
            yield from carry(vial, trays[count // 4])

    def complete(self, bench):
        vials = of_kind(bench.items, "vial")
        packed = sorted(len(at(bench, tray, "vial")) for tray in of_kind(bench.items, "tray"))
        wanted = sorted(min(max(len(vials) - 4 * n, 0), 4) for n in range(3))
        return only_moved(bench, "vial") and bench.machine.did_each_once(vials) and packed == wanted


HELD_OUT_JOBS = {
    "furnace": Furnace(),
    "grading": Grading(),
    "pallet": Pallet(),
    "dosing": Dosing(),
}
