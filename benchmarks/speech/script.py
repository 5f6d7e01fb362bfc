"""What the synthetic voices say, and what the robot has been taught."""

from tutee.speech.language import Vocabulary

VOCABULARY = Vocabulary(
    skills=[
        "pour",
        "wipe",
        "pick",
        "stir",
        "cleaning",
        "wave",
        "stack",
        "pick_up_2",
        "water the plant",
        "open drawer",
        "hand over",
        "polish",
    ],
    macros=["make tea"],
    places=["home", "shelf", "sink"],
    objects={"cup_1": ["red"], "cup_2": ["blue"], "bowl": ["green"]},
    phrasings={"tidy up": "wipe"},
)

TUNING = """
do pour; do wipe; do cleaning; do stir; do pick up two; water the plant; do wave twice
do pour slower; do stack three times; pour at the red cup; pick the blue cup; make tea; tidy up
let me guide you; start recording; keyframe; finish; again; forget that; undo; open the gripper
close the gripper; slower; faster; pause; continue; move left five centimetres; a little higher
move down fifteen millimetres; move right fifty millimetres; go to the shelf; go home
pick, then go home; what can you do; what are you doing; what happened; yes; no; well done; hold on
"""

# These played no part in tuning, except that "how do you" led to the guard on question words.
UNSEEN = """
do polish; do hand over; do open drawer; run cleaning; please do wave; do stir faster
do wipe four times; wipe the green bowl; do pour at the blue cup; pick this one; do make tea twice
let me show you; begin recording; mark this pose; end recording; do it again; cancel the recording
open your hand; slow down; a little faster; carry on; wait; move up ten centimetres
move forward two centimetres; go back three inches; a bit lower; go to the sink; go home slowly
first wipe, then polish; list programs; what went wrong; not like that; I am watching; forget wave
how do you make tea; replace it; yes please; never mind; could you do stack; speed up
"""

# Said to the robot or nearly so, and none may move it: other names for the wake word, negations,
# unknown names that sound like known ones, unknown words after a command, and talk about it.
TUNING_MISSES = """
Robert, go home; Rabbit, do wipe; Robots wave; Robin, continue; Robson, do pour; Roland, do stir
Robot, don't pour; Robot, do not wipe; Robot, never do cleaning; Robot, don't move left
Robot, don't wave; Robot, don't go home; Robot, do nothing; Robot, no more tea
Robot, do painting; Robot, do juggle; Robot, open the door; Robot, do welding; Robot, do peeling
Robot, do weigh; Robot, do pack; Robot, water the garden; Robot, make coffee; Robot, move on
Robot, go to the window; Robot, go away; Robot, do pour tomorrow; Robot, wipe it later
The robot can pour; I told the robot to make tea; Tell the robot go home; Do pour
"""

# Not tuned on, except that "do pull" and "Hobbit" each led to a guard.
UNSEEN_MISSES = """
Roberta, do wave; Roger, go home; Rowan, do pick; Robbie, make tea; Robotics cleaning
Robot, don't stir; Robot, do not go home; Robot, never pour; Robot, don't do wipe
Robot, don't continue; Robot, please don't pick; Robot, no cleaning; Robot, not faster
Robot, do cooking; Robot, do drilling; Robot, do pull; Robot, do write; Robot, do shave
Robot, do stamp; Robot, close the window; Robot, open the jar; Robot, make toast
Robot, go to the sofa; Robot, go to Rome; Robot, hand out; Robot, do wave afterwards
Hobbit, do stir
Robot, pour if I ask; My robot is slower; That robot does cleaning; Our robot will wave; Go home
"""

# A word lost from one of these would leave another motion.
MODIFIED = """
go home slowly; do pour slowly; do wave twice; wipe three times; do stir slower; pick the red cup
do cleaning twice slowly; move left twenty five centimetres; go to the shelf slowly; pour, then wipe
"""

NAMES = """
pour; wave; wipe; pick; stir; cleaning; open drawer; stack; polish; hand over; fold towel; shake
"""


def sentences(text):
    return [line.strip() for line in text.strip().replace("\n", ";").split(";")]
