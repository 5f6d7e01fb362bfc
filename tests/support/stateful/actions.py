"""The steps that a trial chooses from, and when each is likely."""

OUT_OF_TURN = 0.05  # the share of its weight that an action keeps where it is likely to be refused

ACTIONS = {}  # each method that is a step, and its weight in a given state


def action(weight, when=lambda seen: True, otherwise=OUT_OF_TURN):
    """`when` takes the observer. The method returns something true if it took effect."""

    def register(method):
        ACTIONS[method] = lambda seen: weight * (1 if when(seen) else otherwise)
        return method

    return register


def is_enabled(seen):
    return seen.status["state"] not in ("disabled", "fault")


def is_free(seen):
    return is_enabled(seen) and seen.is_idle


def is_under_way(seen):
    return seen.is_under_way


def is_asking(seen):
    return seen.status["questions"] > 0
