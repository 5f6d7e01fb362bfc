"""The baseline: one decision tree chooses the next action, and another its target, from the
descriptions that the learner has. Waiting and finishing are actions, and pauses are labelled."""

import math
from collections import Counter, defaultdict

from sklearn.feature_extraction import DictVectorizer
from sklearn.tree import DecisionTreeClassifier

from tutee.plans.layout import SIDES

WAIT, FINISH = ("(wait)", None), ("(finish)", None)
MAX_STEPS = 150
LONG_PAUSE = 3  # seconds


class Tree:
    def __init__(self, rows, labels):
        self._columns = DictVectorizer(sparse=False)
        self.model = DecisionTreeClassifier(class_weight="balanced", random_state=0)
        self.model.fit(self._columns.fit_transform(rows), labels)

    def chances(self, rows):
        return self.model.predict_proba(self._columns.transform(rows))


class TreePolicy:
    def __init__(self, job, rng, count=3):
        steps = [step for _ in range(count) for step in _shown(job, rng)]
        self._carried = {_kind(scene, scene.held) for scene, *_ in steps}
        actions = [(skill, self._sort(scene, target)) for scene, _, (skill, target) in steps]
        self._actions = list(dict.fromkeys(actions))
        contexts = [_context(scene, history) for scene, history, _ in steps]
        self._what = Tree(contexts, [self._actions.index(action) for action in actions])
        examples = defaultdict(list)
        for action, (scene, history, (_, target)) in zip(actions, steps, strict=True):
            for name, row in self._targets(action, scene, history).items():
                examples[action].append((row, name == target))
        self._which = {action: Tree(*zip(*rows, strict=True)) for action, rows in examples.items()}

    def run(self, bench):
        """Whether it came to an end by itself."""
        history = []
        while len(history) < MAX_STEPS and not bench.damage:
            scene = bench.observe()
            action = self._actions[self._what.chances([_context(scene, history)]).argmax()]
            if action == FINISH or not (targets := self._targets(action, scene, history)):
                return True
            best = self._which[action].chances([*targets.values()])[:, -1].argmax()
            history.append((action[0], [*targets][best]))
            bench.idle() if action == WAIT else bench.do(*history[-1])
        return False

    def _sort(self, scene, name):
        """A thing that is carried is known by its kind, and a fixture by all its words."""
        kind = _kind(scene, name)
        return kind if not name or kind in self._carried else str(scene.appearances[name])

    def _targets(self, action, scene, history):
        if not action[1]:
            return {None: {"nothing": True}}
        names = [n for n in scene.things if self._sort(scene, n) == action[1] and n != scene.held]
        return _described(scene, names, history)


def _picked(history):
    return Counter(target for skill, target in history if skill == "pick")


def _context(scene, history):
    last, picked = [skill for skill, _ in history[::-1]] + ["", ""], _picked(history)
    context = {"last": last[0], "last but one": last[1]}
    context |= {f"picked mod {n}": str(picked.total() % n) for n in (2, 3, 4)}
    context |= {f"feature {name}": value for name, value in scene.features.items()}
    context |= {"last at": _kind(scene, history[-1][1]) or ""} if history else {}
    context |= _appearance(scene, scene.held, "held") if scene.held else {"empty": True}
    context |= {"held times": picked[scene.held]}
    # Whether there are any, since a count that was the same in each demonstration would mislead.
    context |= {
        f"{appearance.kind} {key}": True
        for name, appearance in scene.appearances.items()
        for key in (f"on {_kind(scene, scene.support.get(name))}", f"{picked[name]} times")
    }
    loaded = (name for name in scene.above if any(picked[n] == 1 for n in scene.pile(name)))
    is_batch = len(picked) < picked.total()  # how full a machine is matters only if it is unloaded
    return context | {f"in {_kind(scene, n)}": len(scene.pile(n)) for n in loaded if is_batch}


def _shown(job, rng):
    bench, history = job.bench(rng, 0), []
    scene, clock = bench.observe(), 0.0
    for command in job.teach(bench, rng):
        if bench.clock - clock > LONG_PAUSE:
            yield scene, [*history], WAIT
            history.append(WAIT)
        yield bench.observe(), [*history], command
        bench.show([command])
        history.append(command)
        scene, clock = bench.observe(), bench.clock
    yield scene, history, FINISH


def _kind(scene, name):
    return scene.appearances[name].kind if name else None


def _appearance(scene, name, role):
    appearance = scene.appearances[name]
    numbers = {f"{role} {key}": value for key, value in appearance.numbers.items()}
    return numbers | {f"{role} {word}": True for word in appearance.traits}


def _described(scene, names, history):
    """Each thing, and whether it is the first of its peers in each order."""
    picked = _picked(history)
    held, order = scene.things.get(scene.held), list(picked)[::-1]
    rows, ranks = {}, {}
    for name in names:
        thing, pile = scene.things[name], scene.above.get(name, ())
        row = _appearance(scene, name, "target") | {"pile": len(pile), "taken": picked[name]}
        row |= {"on": _kind(scene, scene.support.get(name)) or "", "level": thing.place[2]}
        row |= Counter(f"holds {_kind(scene, each)}" for each in pile)
        row |= {f"is {side}": bool(scene.related(name, side)) for side in SIDES}
        row |= {"turns ago": order.index(name) if name in order else -1}
        row |= {"visits": sum(target == name for _, target in history)}
        x, y = (round(value, 2) for value in thing.place[:2])
        ranks[name] = {"xy": (x, y), "yx": (y, x), "pile": len(pile), "level": thing.place[2]}
        ranks[name] |= scene.appearances[name].numbers
        if held:
            row |= {f"same {k}": thing.attributes.get(k) == v for k, v in held.attributes.items()}
            ranks[name]["distance"] = math.dist(held.place[:2], thing.place[:2])
        rows[name] = row
    for name, row in rows.items():
        state = bool(row["pile"]), row["taken"]
        peers = [ranks[n] for n, r in rows.items() if (bool(r["pile"]), r["taken"]) == state]
        for key, rank in ranks[name].items():
            others = [each.get(key, rank) for each in peers]
            row |= {f"least {key}": rank == min(others), f"most {key}": rank == max(others)}
    return rows
