"""Mutants that cannot change what the arm does, each with the reason."""

EQUIVALENT = {
    "is_pulled: `not self.is_held` is False": (
        "an arm that is not held is within its tolerance of the command, which is inside the margin"
    ),
    "predicted_force: `not self.rate` is False": "a shortcut: with no rate, nothing is added",
    "is_collision: `not self.sensor.is_sensed` is False": "a shortcut: all effort is then zero",
    "is_collision: `self.tolerance == INFINITY` is False": "a shortcut: the slack is then infinite",
    "is_collision: `self.sensor.least_force(self.sensor.effort) < TUNING.blow * self.contact_force`"
    " is False": "a shortcut: a push and a blow each need more effort than this",
    "_check_scene: `not has_changed` is False": "a shortcut: the same scene passes again",
}
