"""A reach shows, on request, which object it is going for."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tabletop import ARM, LIFT, TAUGHT_AT, Tabletop
from tutee.planning.legibility import MAX_LENGTH, legibility, legible_paths

points = st.tuples(*[st.floats(-1, 1)] * 3).map(np.array)


@settings(max_examples=25)
@given(points, points, points)
def test_every_path_joins_the_same_ends_and_none_is_lower_or_less_legible(start, goal, other):
    paths = legible_paths(start, goal, other[None])
    np.testing.assert_allclose(paths[:, [0, -1]] - [start, goal], 0, atol=1e-9)
    assert (paths[..., 2] >= paths[-1, :, 2] - 1e-9).all()
    assert legibility(paths, other[None]).argmin() == len(paths) - 1
    lengths = np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(axis=1)
    assert lengths.max() <= MAX_LENGTH * lengths[-1] + 1e-9


def test_a_legible_reach_bows_away_from_the_other_object_unless_that_way_is_blocked():
    cup, home = TAUGHT_AT + np.array([0.15, 0, 0]), (TAUGHT_AT + LIFT).tolist()
    with Tabletop() as table:

        def reach(**params):
            run = table.run("robot.reach", to="Cup", speed=4, **params)
            path = ARM.forward(run["commanded"])[:, :3]
            assert np.linalg.norm(path[-1] - cup - LIFT) < 0.003
            table.run("robot.move", pose=home, speed=4)
            return path[:, 1]

        table("robot.enable")
        table("world.publish", name="cup", pose=cup.tolist(), fixed=True)
        table("world.publish", name="mug", pose=[cup[0], 0.07, cup[2]], fixed=True)
        assert table.refusal("robot.reach", to="jug").code == "missing_object"
        assert np.abs(reach()).max() < 0.002
        sideways = reach(legible=True)
        assert (sideways.min() < -0.02, sideways.max() < 0.002) == (True, True)
        table("world.obstacle", name="post", centre=[0.57, -0.1, 0.12], radius=0.045)
        assert reach(legible=True).min() > sideways.min() + 0.003
