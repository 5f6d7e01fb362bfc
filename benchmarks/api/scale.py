"""Each feature over the wire and by command, at a usual size and at ten times that.

The figure is how much longer the larger takes. A command's time includes starting Python.
"""

import numpy as np

from benchmarks.api._growth import call, command, growth, stopped, undone
from benchmarks.api.start import fill
from tests.daemon import HOME_POSE, JOINTS, smooth, sweep


def figures():
    yield from growth(
        long_demonstrations, many_demonstrations, many_skills, crowded_world, task, macro
    )


def wander(seconds, seed=0):
    """A noisy recording at 1 kHz that goes from pose to pose, resting at each."""
    random, t = np.random.default_rng(seconds), np.arange(seconds * 1000) / 1000
    poses = HOME_POSE + random.uniform(-0.25, 0.25, (seconds // 2 + 1, 6))
    leg, share = (t // 2).astype(int), smooth(np.minimum(t % 2 / 1.6, 1))[:, None]
    noise = np.random.default_rng(seed).normal(0, 1e-4, (len(t), 6))
    positions = poses[leg] + share * (poses[leg + 1] - poses[leg]) + noise
    return {"names": JOINTS, "time": t, "positions": positions}


def long_demonstrations(daemon, scale):
    """recordings of 10 s"""
    shown, file = wander(10 * scale), daemon.home / "shown.csv"
    rows = np.column_stack([shown["time"], shown["positions"]])
    np.savetxt(file, rows, "%.6f", ",", header="time," + ",".join(JOINTS), comments="")
    yield undone(daemon, *call(daemon, "demo.add", skill="it", **shown))
    yield undone(daemon, *command(daemon, "import", "it", file))
    demo = daemon("demo.add", skill="it", **shown)["demo"]
    for seed in (1, 2):
        daemon("demo.add", skill="it", **wander(10 * scale, seed))
    for method in ("demo.get", "demo.export", "demo.segment", "skill.recognise"):
        yield call(daemon, method, demo=demo)
    for method in ("skill.fit", "skill.get", "skill.preview", "skill.compare"):
        yield call(daemon, method, skill="it")
    yield stopped(daemon, *call(daemon, "skill.play", skill="it"))
    yield undone(daemon, *call(daemon, "skill.advise", skill="it", change="higher"))
    yield command(daemon, "show", "it")


def many_demonstrations(daemon, scale):
    """a skill of 5 demonstrations"""
    random = np.random.default_rng(0)
    shown = [
        sweep(random.uniform(2, 3), start=HOME_POSE + random.normal(0, 0.01, 6), rate=1000)
        for _ in range(5 * scale)
    ]
    for each in shown[1:]:
        daemon("demo.add", skill="it", **each)
    yield undone(daemon, *call(daemon, "demo.add", skill="it", **shown[0]))
    yield call(daemon, "skill.preview", skill="it", demos=True)
    yield stopped(daemon, *call(daemon, "skill.play", skill="it"))


def many_skills(daemon, scale):
    """200 skills"""
    fill(daemon, 200 * scale)
    daemon.start()
    yield call(daemon, "skill.list")
    yield command(daemon, "skills")
    yield call(daemon, "skill.recognise", demo=1)
    daemon("world.publish", name="cup", pose=[0.5, 0, 0.3], fixed=True)
    yield call(daemon, "affordance.predict", at="cup")
    yield undone(daemon, *call(daemon, "demo.add", skill="new", **sweep()))
    yield undone(daemon, *call(daemon, "skill.rename", skill="first", to="second"))
    yield stopped(daemon, *call(daemon, "speech.say", text="do first slower"))
    yield "`speech.say` of a near miss", lambda: daemon("speech.say", text="go and do firsts now")
    yield call(daemon, "history.purge")
    yield command(daemon, "backup", daemon.home / "backup", "--force")


def crowded_world(daemon, scale):
    """10 objects and 6 obstacles"""
    random = np.random.default_rng(0)
    for number in range(10 * scale):
        pose, looks = random.uniform(0.3, 0.6, 3).tolist(), {"kind": "cup", "colour": "red"}
        daemon("world.publish", name=f"cup {number}", pose=pose, attributes=looks, fixed=True)
    for number in range(6 * scale):
        daemon("world.obstacle", name=f"post {number}", centre=[2, number, 0], radius=0.1)
    yield call(daemon, "world.publish", name="cup 0", pose=[0.5, 0, 0.3], fixed=True)
    yield call(daemon, "world.get")
    daemon("demo.add", skill="it", **sweep(5))
    yield stopped(daemon, *call(daemon, "skill.play", skill="it"))
    yield stopped(daemon, *call(daemon, "speech.say", text="do it at the red cup"))


def task(daemon, scale):
    """a task of 1,000 rows"""
    states = np.random.default_rng(0).normal(size=(1000 * scale, 8))
    actions = np.where(states[:, 0] * states[:, 1] > 0.2, "keep", "scrap").tolist()
    features, file = list("abcdefgh"), daemon.home / "rows.csv"
    rows = [[*features, "action"], *zip(*states.T.astype(str), actions, strict=True)]
    file.write_text("\n".join(map(",".join, rows)))
    daemon("task.create", task="it", features=features, actions=["keep", "scrap"])
    teach = call(daemon, "task.teach", task="it", states=states.tolist(), actions=actions)
    yield undone(daemon, *teach)
    yield undone(daemon, *command(daemon, "task", "import", "it", file))
    teach[1]()
    yield call(daemon, "task.predict", task="it", states=states.tolist())
    for method in ("task.show", "task.map"):
        yield call(daemon, method, task="it")

    def query():
        asked = daemon("task.query", task="it", kind="demonstration")
        daemon("question.answer", question=asked["question"], answer="keep")

    yield "`task.query`, answered", query
    yield call(daemon, "task.decide", task="it", state=[1.0] * 8)


def macro(daemon, scale):
    """a macro of 20 steps"""
    daemon("demo.add", skill="there", **sweep())
    steps = [{"kind": "run", "name": "there"}] * (20 * scale)
    yield call(daemon, "macro.define", macro="it", steps=steps)
    yield call(daemon, "plan.get", plan="it")
    yield stopped(daemon, *call(daemon, "macro.play", macro="it"))
