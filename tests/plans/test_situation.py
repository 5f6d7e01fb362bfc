import math

from tutee.plans.situation import Situation
from tutee.plans.things import Footprint, Thing

CUBE = Footprint(0.04, 0.04, 0)


def support(place, container):
    things = {"tray": Thing((0, 0, 0), {}, container), "cube": Thing(place, {}, CUBE)}
    return Situation(things).support


def test_a_thing_is_on_all_of_a_turned_footprint():
    tray = Footprint(0.4, 0.1, math.pi / 4)
    assert support((0.13, 0.13, 0.01), tray) == {"cube": "tray"}
    assert not support((0.13, -0.13, 0.01), tray)


def test_what_is_seen_level_with_a_hollow_thing_is_in_it():
    assert support((0.04, 0, 0), Footprint(0.14, 0.14, 0, hollow=True)) == {"cube": "tray"}
    assert not support((0.04, 0, 0), Footprint(0.14, 0.14, 0))
