"""The arbiter's tuned numbers. Each record says what it was tuned on.

The tasks meant here are those of the `arbiter.teaching` benchmark. Its seven design tasks are five
simulated ones and a real robot's sonar log, as it is and rotated. Two more simulated tasks were
written after the learner. Every teacher was scripted, and the benchmark's seeds were not used in
design. Nothing was tuned on people, and no record was kept of the other values that were tried.
"""

from msgspec import Struct


class GateTuning(Struct, frozen=True):
    """Tuned on the design tasks. After the two later tasks were first run, `aim`, `watched_risk`
    and the spot checks' weights were tuned again, the checks on one of those tasks."""

    # The error budget. Credit is counted in errors, and a "budget" is `max_error`.
    aim: float = 0.7  # the share of the budget that an action earns; the rest is left for chance
    watched_risk: tuple[float, float] = (13.0, 22.0)  # budgets: at zero credit, and at most
    unwatched_risk: tuple[float, float] = (6.0, 15.0)
    risk_growth: float = 0.45  # of the log of the risk limit, for each unit of credit
    max_risk: float = 0.45  # whatever the budget
    credit_range: tuple[float, float] = (-8.0, 4.0)  # so a long good spell pays for no bad one
    deep_debt: float = -2.0  # below this, confirmed questions earn credit too
    options_debt: float = -1.0  # below this, it asks even where several actions seemed right
    check_weight: float = 2.0  # actions that one spot check stands for

    # A guess's risk.
    unmodelled: float = 0.2  # divided by the examples: the risk that the learner cannot see
    unmodelled_incomplete: float = 0.8  # the same, while some action has never been shown
    base_risk: float = 0.01  # added when an objection is blamed on the guess or on a slip

    # The teacher's slips, which are wrong answers.
    careless: float = 0.05  # the share of slips above which an objection may be one
    very_careless: float = 0.07  # and above which one contrary answer nearby is not enough to ask
    objections_prior: tuple[float, float] = (0.2, 6.0)  # objections, in so many actions
    objections_decay: float = 0.997  # for each watched action

    # Spot checks.
    early_checks: float = 0.14  # divided by the budget: the passes before checks become rarer
    min_checks: float = 0.0005  # divided by the budget: their lowest rate
    max_passes: float = 6.0  # divided by the budget
    passes_lost: float = 0.4  # the share that an error takes away
    incomplete_checks: float = 1.5  # times as many while some action has never been shown
    edge_checks: float = 0.5  # their lowest rate then, outside the range of the examples
    check_base: float = 0.7  # the weight of any state, to which the next two add, in budgets
    check_per_risk: float = 0.25
    check_per_rare_action: float = 2.0

    # The test for a change of teacher or world. Suspicion is in log odds.
    confident: float = 0.1  # guesses with less risk than this are tested
    base_objections: float = 0.02  # the rate that is expected beyond slips and risk
    change: float = 0.2  # the rise in that rate that a change is taken to bring
    warning: float = 4.5  # the suspicion at which it checks every other guess
    warning_slope: float = 1.7
    alarm: float = 10.0  # the suspicion at which it sets the older examples aside


class CommitteeTuning(Struct, frozen=True):
    """Tuned on the design tasks. The efforts are multiples of each member's `work`."""

    working_set: int = 512  # the examples that one step of learning looks at
    kept_share: float = 0.85  # of the working set, when it is full
    resampled: int = 64  # older examples that then compete for a place again
    newest_kept: int = 4
    base_value: float = 0.02  # of any example, to which its doubt adds
    rarity_value: float = 4.0  # divided by the examples of its action

    small_batch: int = 8  # new examples that are learned in one step
    batches_per_log: int = 5  # steps for a larger batch, times the log of its size
    final_steps: int = 6  # after those
    batch_effort: float = 3.0
    refit_effort: float = 1.6  # after examples were withdrawn or rescaled
    base_effort: float = 0.4  # to which a member's share adds

    prior_shares: tuple[float, float, float] = (0.4, 0.4, 0.2)  # networks, forest, all the SVMs
    min_shares: tuple[float, float] = (0.1, 0.07)  # networks, forest
    negligible_share: float = 0.04  # a member with less is not asked
    evidence_weight: float = 0.6
    evidence_decay: float = 0.99  # for each answer
    min_evidence: float = -8.0  # nats below the best member
    min_likelihood: float = 0.03  # of one label

    # The share of wrong labels.
    initial_noise: float = 0.05
    noise_levels: tuple[float, ...] = (0.002, 0.01, 0.03, 0.07, 0.12, 0.2)
    noise_prior: tuple[float, ...] = (0.35, 0.15, 0.15, 0.15, 0.15, 0.05)
    noise_decay: float = 0.995  # for each answer
    noise_window: int = 128  # answers
    noise_padding: int = 10  # further answers that count as fitted
    max_unfitted: float = 0.25
    unfitted_weight: float = 0.35  # beside the estimate from answers that were mispredicted


class RegressionTuning(Struct, frozen=True):
    """For continuous actions. No benchmark covers these, and what they were set on is unknown."""

    effort: float = 2.0
    min_scale: float = 3.0  # tolerances
    max_drift: float = 0.5  # of the targets' centre and log scale, before they are rescaled
    min_noise: float = 0.2  # tolerances
    noise_window: int = 64  # examples
    noise_divisor: float = 3.0  # the rest of the residual is taken for the teacher's tremor
    error_decay: float = 0.98  # for each example
    max_error_ratio: float = 50.0  # of one squared error to the expected one
    logistic_slope: float = 0.7  # from tolerances per deviation to the chance of being within one


class MemberTuning(Struct, frozen=True):
    """Tuned on the design tasks. The native kernels have further constants of their own."""

    network_samples: int = 8  # from each chain
    network_work: int = 80_000  # points × (columns + outputs + 6)
    initial_spread: float = 0.5
    initial_curvature: float = 100.0
    min_label_weight: float = 0.1  # however unlikely the label, if the teacher makes no slips
    careful_noise: float = 0.04  # the share of slips at which that falls to zero

    trees: int = 24
    forest_work: int = 130_000  # about 10 ns each
    tree_temperature: tuple[float, float] = (4.0, 0.04)  # nats, and a share of the best tree's cost

    svm_scales: int = 3  # each kernel is the one before it, cubed
    svm_gamma: float = 0.5  # of the widest kernel
    svm_points: int = 160
    svm_min_new: int = 8  # points that are tried at each step
    svm_c: float = 0.4  # divided by the share of wrong labels
    svm_max_c: float = 60.0


class PolicyTuning(Struct, frozen=True):
    """What surrounds the learner. Tuned on the design tasks, except that the numbers for rare
    actions were set when the spot checks were tuned on one of the later tasks."""

    irrelevant_below: float = 0.03  # of the most relevant feature
    min_to_ignore: int = 30  # examples before any feature is ignored
    relevance_half: int = 20  # examples at which the measured relevance counts for half
    range_margin: float = 0.5  # of a feature's range: a value further outside it is novel
    novel_gaps: float = 2.0  # times the 90th percentile of the gaps between examples
    min_novel_distance: float = 1.25  # standard deviations
    recent_answers: int = 160  # that are searched for errors and option classes
    remeasure_after: float = 0.08  # the share of new examples at which relevance is measured again

    rare_below: float = 0.6  # of the mean number of examples of an action
    rare_weight: float = 20.0  # divided by its examples
    guess_decay: float = 0.999  # of the counts of guesses, by which a close call is decided
    guess_floor: float = 0.03  # of their sum
    rarity_power: float = 0.7

    expected_above: float = 0.98  # the confidence above which a confirmation is learned later
    max_unlearned: float = 0.03  # the share of such examples that may wait
    approval_below: float = 0.997  # the confidence below which an approval becomes an example
    approval_sample: float = 0.05  # the share of the other approvals that do


GATE, COMMITTEE, REGRESSION = GateTuning(), CommitteeTuning(), RegressionTuning()
MEMBERS, POLICY = MemberTuning(), PolicyTuning()
