"""Objects, force, routes, history and sight through the library, the wire and the command line.

Each is timed at a usual size and at ten times that, on the built-in arm. The figure is how much
longer the larger takes. A command's time includes starting Python. A run is timed until it has
been planned, begun and stopped.
"""

import cv2
import h5py
import numpy as np

from benchmarks.api._growth import call, command, growth, stopped, undone
from tests.daemon import HOME_POSE, JOINTS, sweep
from tests.support import tags
from tests.support.camera_scenes import HELD_OUT_KINDS, Cell
from tests.support.camera_things import Thing
from tests.support.planning_problems import panda
from tests.support.tabletop import ARM, LIFT, through
from tutee.formats import read_trajectories
from tutee.motion import POSE_NAMES, Trajectory, fit
from tutee.planning import PlanningScene
from tutee.vision import Camera, Finder, model
from tutee.vision.frames import encode_image

RATE = 250  # samples a second
BOX = {"size": [0.04] * 3}


def figures():
    model.install()
    yield from growth(
        *(many_objects, long_jobs, long_wipes, many_obstacles, long_history, many_episodes),
        *(large_frames, many_things),
    )


def layout(random, count):
    """A cube and a mat within reach, and others in rows behind the arm."""
    places = {"cube": random.uniform([0.45, -0.2, 0], [0.6, -0.1, 0])}
    places["mat"] = random.uniform([0.45, 0.1, 0], [0.6, 0.2, 0])
    for number in range(count - 2):
        row = [-0.5 - 0.1 * (number // 10), 0.1 * (number % 10) - 0.5, 0]
        places[f"can {number}"] = row + random.uniform(-0.02, 0.02, 3) * [1, 1, 0]
    return {name: np.r_[place, 1, 0, 0, 0] for name, place in places.items()}


def pick_and_place(random, count, seconds):
    """The parameters of `demo.add`, with a track for each object."""
    scene, rest = layout(random, count), [0.5, 0, 0.25]
    cube, mat = scene["cube"][:3] + 0.3 * LIFT, scene["mat"][:3] + 0.75 * LIFT
    stops = [rest, cube + LIFT, cube, cube, cube + LIFT, mat + LIFT, mat, mat, mat + LIFT]
    positions = through(np.array(stops), seconds / 8, RATE)
    share = np.linspace(0, 8, len(positions))
    gripper = np.interp(share, [2.2, 2.8, 6.2, 6.8], [1, 0, 0, 1])
    tracks = {name: np.tile(pose, (len(share), 1)) for name, pose in scene.items()}
    steps = np.diff(ARM.forward(positions)[:, :3], axis=0) * (gripper[1:, None] < 0.5)
    tracks["cube"][1:, :3] += steps.cumsum(axis=0)
    for track in tracks.values():
        track[:, :3] += random.normal(0, 5e-4, (len(share), 3))
    shown = {"names": JOINTS, "time": share * seconds / 8, "positions": positions}
    return shown | {"gripper": gripper, "objects": tracks, "shapes": dict.fromkeys(scene, BOX)}


def among_objects(daemon, count, seconds):
    random = np.random.default_rng(24)
    shown, scene = [pick_and_place(random, count, seconds) for _ in range(3)], layout(random, count)
    demos = [as_poses(each) for each in shown]
    skill = fit(demos)
    assert skill.frames == ["cube", "mat"]

    def follow():
        run = skill.closed_loop(scene)
        for _ in range(100):
            run.step(0.01, scene)

    yield "`fit`", lambda: fit(demos)
    yield "`rollout`", lambda: skill.rollout(objects=scene)
    yield "100 steps of `closed_loop`", follow
    for each in shown[1:]:
        daemon("demo.add", skill="it", **each)
    yield undone(daemon, *call(daemon, "demo.add", skill="it", **shown[0]))
    demo = daemon("demo.add", skill="it", **shown[0])["demo"]
    for name, pose in scene.items():
        daemon("world.publish", name=name, pose=pose, fixed=True, **BOX)
    yield call(daemon, "demo.get", demo=demo, tracks=True)
    yield call(daemon, "skill.preview", skill="it")
    yield stopped(daemon, *call(daemon, "skill.play", skill="it"))
    yield stopped(daemon, *call(daemon, "robot.reach", to="cube", legible=True))
    yield command(daemon, "fit", "it", "--frames", "cube,mat")
    yield command(daemon, "export", "it", daemon.home / "it.tutee", "--force")
    yield undone(daemon, *command(daemon, "import", "copy", daemon.home / "it.tutee"))


def as_poses(shown):
    tool = ARM.forward(shown["positions"])
    rest = {key: shown[key] for key in ("gripper", "objects")}
    return Trajectory(shown["time"], tool, POSE_NAMES, **rest)


def many_objects(daemon, scale):
    """5 objects"""
    yield from among_objects(daemon, 5 * scale, 10)


def long_jobs(daemon, scale):
    """a pick and place of 10 s"""
    yield from among_objects(daemon, 5, 10 * scale)


def long_wipes(daemon, scale):
    """a wipe of 6 strokes"""
    random, strokes = np.random.default_rng(24), 6 * scale
    ends = [[0.5 + 0.1 * n / strokes, 0.1 * (-1) ** n, 0.05] for n in range(strokes + 1)]
    stops = np.array([ends[0] + LIFT, ends[0], *ends, ends[-1], ends[-1] + LIFT])
    tool = ARM.forward(through(stops, 1.5, RATE))
    time = np.arange(len(tool)) / RATE
    pressing = np.interp(time, [1.5, 2.5, time[-1] - 2.5, time[-1] - 1.5], [0, 12, 12, 0])

    def wipe():
        effort = np.outer(pressing + random.normal(0, 0.5, len(time)), np.eye(7)[2])
        return {"time": time, "positions": tool, "names": POSE_NAMES, "effort": effort}

    shown = [wipe() for _ in range(3)]
    demos = [Trajectory(**each) for each in shown]
    assert fit(demos).contacts
    yield "`fit`", lambda: fit(demos)
    for each in shown[1:]:
        daemon("demo.add", skill="it", **each)
    yield undone(daemon, *call(daemon, "demo.add", skill="it", **shown[0]))
    yield undone(daemon, *call(daemon, "skill.press", skill="it", force=8))
    yield undone(daemon, *command(daemon, "press", "it", 8))
    yield stopped(daemon, *call(daemon, "skill.play", skill="it"))


def many_obstacles(daemon, scale):
    """50 obstacles"""
    random, goal = np.random.default_rng(24), HOME_POSE + 1.2 * np.eye(6)[0]
    way = np.linspace(HOME_POSE, goal, 21)
    balls = [{"centre": ARM.forward(way[10])[:3].tolist(), "radius": 0.04}]
    while len(balls) < 50 * scale:
        centre = random.uniform(-1, 1, 3)
        if not (centre[0] > -0.25 and centre[1] > -0.25):  # the arm turns within that quarter
            balls.append({"centre": centre.tolist(), "radius": 0.02})
    scene = PlanningScene(*panda())
    for number, ball in enumerate(balls):
        scene.add_obstacle(f"ball {number}", **ball)
        daemon("world.obstacle", name=f"ball {number}", **ball)
    positions = random.uniform(-1.5, 1.5, (10_000, 7)) + [0, 0, 0, -1.6, 0, 1.8, 0]  # noqa: RUF005
    start, *goals = positions[~scene.collides(positions)][:11]
    yield "10,000 of `collides`, on a Panda", lambda: scene.collides(positions)
    yield "ten of `plan`, on a Panda", lambda: [scene.plan(start, each) for each in goals]
    yield call(daemon, "world.obstacle", name="ball 1", **balls[1])
    yield stopped(daemon, *call(daemon, "robot.move", positions=goal))
    yield stopped(daemon, *call(daemon, "robot.touch", direction=[0, 0, -1], distance=0.05))
    daemon("demo.add", skill="it", **sweep(4, goal - HOME_POSE))
    yield "`skill.preview` of a bend", lambda: daemon("skill.preview", skill="it")


def long_history(daemon, scale):
    """50 versions"""
    first = daemon("demo.add", skill="it", **sweep())["version"]
    for number in range(50 * scale):
        daemon("skill.fit", skill="it", options={"n_basis": 10 + number % 20})
    yield call(daemon, "history.list")
    yield call(daemon, "skill.versions", skill="it")
    yield undone(daemon, *call(daemon, "skill.revert", skill="it", version=first))
    yield command(daemon, "history")
    yield command(daemon, "versions", "it")


def many_episodes(daemon, scale):
    """an HDF5 file of 10 episodes"""
    random, path = np.random.default_rng(24), daemon.home / "episodes.hdf5"
    with h5py.File(path, "w") as file:
        for number in range(10 * scale):
            start = HOME_POSE + random.normal(0, 0.01, 6)
            shown = sweep(random.uniform(5, 7), start=start, rate=20)
            file[f"data/demo_{number}/obs/robot0_joint_pos"] = shown["positions"]
            file[f"data/demo_{number}/obs/robot0_joint_vel"] = 0 * shown["positions"]
    yield "`read_trajectories`", lambda: read_trajectories(path)
    yield undone(daemon, *command(daemon, "import", "it", path))


def sight(daemon, things, zoom):
    """Each thing is shown once, and five of them are then on the table."""
    random = np.random.default_rng(24)
    drawn = [Thing.draw(random, kind) for kind in np.resize(HELD_OUT_KINDS, things)]
    cell = Cell(random, drawn, (50, 60), "grain")

    def photograph(places):
        return cv2.resize(cell.photograph(places).image, None, fx=zoom, fy=zoom)

    empty, table = photograph({}), photograph(cell.scatter(range(min(things, 5)), close=0))
    lessons = [photograph({index: ((0, 0), 0.3)}) for index in range(things)]
    cell.close()
    beside_the_arm = np.add(cell.camera.pose, [1, 1, 0, 0, 0, 0, 0])
    camera = Camera(np.diag([zoom, zoom, 1]) @ cell.camera.matrix, beside_the_arm)
    finder = Finder(camera)
    finder.learn_table(empty)
    tags.place(daemon, camera, empty.shape[1::-1])
    daemon("camera.see", image=encode_image(empty))
    daemon("camera.learn_table")
    for index, lesson in enumerate(lessons):
        pixel = [lesson.shape[1] // 2, lesson.shape[0] // 2]
        finder.learn(f"thing {index}", lesson, pixel)
        daemon("camera.see", image=encode_image(lesson))
        daemon("camera.learn", name=f"thing {index}", pixel=pixel)
    yield "`find`", lambda: finder.find(table)
    yield undone(daemon, *call(daemon, "camera.learn", name="another", pixel=pixel))
    yield call(daemon, "camera.see", image=encode_image(table))
    yield call(daemon, "camera.picture", marked=True)
    yield command(daemon, "camera", "picture", daemon.home / "seen.jpg", "--force")


def large_frames(daemon, scale):
    """frames of 640 × 480"""
    yield from sight(daemon, 3, np.sqrt(scale))


def many_things(daemon, scale):
    """3 things that were shown"""
    yield from sight(daemon, 3 * scale, 1)
