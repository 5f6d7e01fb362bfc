"""The committee's native networks, forest and SVM, each beside scikit-learn's on the same examples.

Each figure is the mean over four tasks: the rotated wall following and the winding road, which the
members were designed on, and the two tasks written after them. One label in twenty is wrong.
Accuracy is balanced, on 1,800 other states. The arbiter usually needs about 100 examples and works
on at most 512 at a time; scikit-learn uses them all. The members are measured inside an arbiter,
and the SVM's accuracy is that of the kernel width that best predicted the recent labels. Each
peer has the best of a few settings, chosen for each task on the test states themselves, and that
search is not timed. For one more answer, its network continues from the last fit and the others
refit. Times are CPU times: ours, then scikit-learn's.
"""

import itertools
import statistics
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from contextlib import ExitStack
from unittest import mock

import numpy as np
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from benchmarks.arbiter import teaching
from benchmarks.harness import Figure, duration
from tests.support.decision_tasks import LATER, wall_following_rotated, winding_road
from tests.support.decision_teaching import STEPS, run_lesson
from tutee.tasks import Arbiter
from tutee.tasks.committee import Committee
from tutee.tasks.committee_members import BayesianNetworks, ObliqueForest, SupportVectorMachines

TASKS = [wall_following_rotated, winding_road, *LATER]
SIZES = (100, 500, 5000)
ANSWERS = 5  # the last examples, which are taught one at a time
MEMBERS = {"networks": BayesianNetworks, "forest": ObliqueForest, "SVM": SupportVectorMachines}
VOTES = {"networks": slice(0, 1), "forest": slice(1, 2), "SVM": slice(2, None)}
IMPORT = """
import resource, time, numpy
def used():
    pages = int(open("/proc/self/statm").read().split()[1])
    return numpy.array([time.process_time(), pages * resource.getpagesize() / 1e6])
before = used()
import {}
print(*(used() - before))
"""


def peers(member, width):
    if member == "networks":
        options = {"solver": "lbfgs", "max_iter": 200, "random_state": 0, "warm_start": True}
        return [MLPClassifier((32,), alpha=alpha, **options) for alpha in (0.1, 1, 3)]
    if member == "forest":
        return [
            RandomForestClassifier(24, max_features=most, min_samples_leaf=leaf, random_state=0)
            for most in ("sqrt", None)
            for leaf in (1, 3)
        ]
    return [SVC(C=c, gamma=gamma / width) for c in (3, 30) for gamma in (0.2, 1, 3)]


def cpu(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def one_decision(classifiers, points):
    def decide():
        for row in range(30):
            for classify in classifiers:
                classify(points[row : row + 1])

    return min(cpu(decide) for _ in range(3)) / 30


def examples(task, count):
    """A random sample of the teacher's own work."""
    random = np.random.default_rng(101)
    world = task.world(random)
    pairs = [next(world)]
    while len(pairs) < max(SIZES):
        pairs.append(world.send(pairs[-1][1]))
    states, actions = zip(*(pairs[i] for i in random.permutation(len(pairs))[:count]), strict=True)
    wrong = [str(random.choice([a for a in task.actions if a != right])) for right in actions]
    return states, np.where(random.random(count) < 0.05, wrong, actions).tolist()


def teach(task, count):
    """The arbiter, its committee, the last lessons and vote, and each member's seconds."""
    committee, calls, seconds = Committee(0), [], defaultdict(float)

    def learner(lessons):
        calls.append((lessons, committee(lessons)))
        return calls[-1][1]

    def timed(member, fit):
        def timed_fit(*arguments):
            began = time.process_time()
            classifier = fit(*arguments)
            seconds[member, "answer" if calls else "fit"] += time.process_time() - began
            return classifier

        return timed_fit

    arbiter = Arbiter(task.features, task.actions, learner=learner)
    states, actions = examples(task, count)
    with ExitStack() as stack:
        for member, kind in MEMBERS.items():
            stack.enter_context(mock.patch.object(kind, "fit", timed(member, kind.fit)))
        arbiter.teach(states[:-ANSWERS], actions[:-ANSWERS])
        for state, action in zip(states[-ANSWERS:], actions[-ANSWERS:], strict=True):
            arbiter.teach([state], [action])
    return arbiter, committee, *calls[-1], seconds


def compare(task, count):
    """By member, ours and then the peer's: accuracy, and seconds to fit, learn and decide."""
    arbiter, committee, lessons, vote, seconds = teach(task, count)
    states, actions = task.held_out(1800)
    points = arbiter._policy.scaling(states)
    labels = [task.actions.index(action) for action in actions]

    def accuracy(guesses):
        return 100 * balanced_accuracy_score(labels, guesses)

    weighted = [
        share * each(points) for share, each in zip(vote.shares, vote.classifiers, strict=True)
    ]
    results = {"vote": [accuracy(sum(weighted).argmax(axis=1))]}
    for member, own in VOTES.items():
        classifiers = vote.classifiers[own]
        best = classifiers[np.argmax(committee._member_evidence[own])]
        ours = [accuracy(best(points).argmax(axis=1)), seconds[member, "fit"]]
        ours += [seconds[member, "answer"] / ANSWERS, one_decision(classifiers, points)]
        results["vote"].append(accuracy((sum(weighted) - sum(weighted[own])).argmax(axis=1)))

        tried = []
        for peer in peers(member, task.width):
            fitting = cpu(peer.fit, lessons.points[:-1], lessons.labels[:-1])
            tried.append((accuracy(peer.predict(points)), fitting, peer))
        *theirs, peer = max(tried, key=lambda each: each[0])
        if member == "networks":
            peer.max_iter = 20
        theirs.append(cpu(peer.fit, lessons.points, lessons.labels))
        classify = peer.decision_function if member == "SVM" else peer.predict_proba
        results[member] = [ours, [*theirs, one_decision([classify], points)]]
    return results


def answers_until_competent():
    """As in `arbiter.teaching`, with right labels."""
    counts = []
    for task, seed in itertools.product(teaching.TASKS, teaching.SEEDS):
        arbiter = Arbiter(task.features, task.actions, seed, watched=True)
        options = {"watched": True, "held_out": teaching.held_out(task), "stop_early": True}
        counts.append(run_lesson(arbiter, task, seed, **options).competent_after or STEPS)
    return statistics.geometric_mean(counts)


def svm_figure():
    with mock.patch("tutee.tasks.committee._PRIOR_SHARES", np.array([0.4, 0.4, 0, 0, 0])):
        detail = f"without the SVM {answers_until_competent():.1f}"
    return Figure(
        "answers until competent, on all nine tasks", answers_until_competent(), detail=detail
    )


def imported(modules):
    """Seconds and megabytes, beyond NumPy's."""
    command = [sys.executable, "-c", IMPORT.format(modules)]
    return np.min([np.array(subprocess.check_output(command).split(), float) for _ in range(2)], 0)


def figures():
    for count in SIZES:
        with (
            warnings.catch_warnings(),
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            warnings.simplefilter("ignore", ConvergenceWarning)
            results = [compare(task, count) for task in TASKS]
        for member in MEMBERS:
            ours, theirs = np.mean([each[member] for each in results], axis=0)
            times = zip(
                ("fit", "one more answer", "one decision"), ours[1:], theirs[1:], strict=True
            )
            detail = "; ".join(f"{what} {duration(a)}, {duration(b)}" for what, a, b in times)
            name = f"{member}, {count:,} examples: accuracy"
            yield Figure(name, ours[0], "%", detail=f"scikit-learn {theirs[0]:.1f}%. {detail}")
        whole, *without = np.mean([each["vote"] for each in results], axis=0)
        detail = ", ".join(f"{m} {value:.1f}%" for m, value in zip(MEMBERS, without, strict=True))
        yield Figure(f"their vote, {count:,} examples", whole, "%", detail=f"without the {detail}")

    yield svm_figure()

    ours = imported("tutee.tasks")
    theirs = imported("sklearn.ensemble, sklearn.neural_network, sklearn.svm")
    yield Figure(
        "importing the whole arbiter",
        1e3 * ours[0],
        " ms",
        detail=f"scikit-learn {duration(theirs[0])}",
    )
    yield Figure("memory for that", ours[1], " MB", detail=f"scikit-learn {theirs[1]:.0f} MB")
