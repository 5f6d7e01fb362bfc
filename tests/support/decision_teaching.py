"""One run of a learner with a scripted teacher."""

from dataclasses import dataclass

import numpy as np

COMPETENT = 0.93
STEPS = 2000


@dataclass
class Run:
    steps: int = 0
    asked: int = 0
    wrong: int = 0
    answers: int = 0
    competent_after: int | None = None  # answers


def balanced_accuracy(learner, states, actions):
    right = np.array(learner.predict(states), object) == actions
    return np.mean([right[actions == action].mean() for action in set(actions)])


def run_lesson(learner, task, seed, *, watched, slips=0.0, held_out=None, stop_early=False):
    """A watching teacher corrects each wrong action. A share `slips` of all answers is wrong."""
    world = task.world(np.random.default_rng(seed))
    random = np.random.default_rng([seed, 1])
    run, action, next_test = Run(), None, 5
    while run.steps < STEPS and not (stop_early and run.competent_after):
        state, best = world.send(action)
        decision = learner.decide(state)
        action = decision.action
        run.steps += 1
        run.asked += decision.ask
        run.wrong += not decision.ask and action != best
        if decision.ask or (watched and action != best):
            said = best
            if random.random() < slips:
                said = str(random.choice([other for other in task.actions if other != best]))
            learner.answer(decision, said)
            run.answers += 1
            action = said if decision.ask else action
            if held_out and not run.competent_after and run.answers >= next_test:
                next_test = 1.04 * run.answers
                if balanced_accuracy(learner, *held_out) >= COMPETENT:
                    run.competent_after = run.answers
    if held_out and not run.competent_after and balanced_accuracy(learner, *held_out) >= COMPETENT:
        run.competent_after = run.answers
    return run
