"""Words that a recogniser may hear in place of a keyword, so that it is not forced to hear one."""

from itertools import product

_COMMON = """
a about after again all also always an and any are as at away back be because been before but by
came can come could day did do does done down each end even ever every eyes face far few find first
for found from get give go going good got great had hand has have he head her here him his house how
i if in into is it its just know last left let life like little long look made make man many may me
might mind more most much must my never new night no not nothing now of off oh old on once only open
or other our out over own people place put quite right room said same saw say see seemed shall she
should side since so some something still such take tell than that the their them then there these
they thing think this those though thought through time to told too took under until up upon us very
was way we well went were what when where which while who why will with without word work world
would year yes yet you young your zero one two three four five six seven eight nine ten hundred
"""
_LIKE_STOP = """
start started starting star stars stand standing state stay step steps stood store story storm stone
stir stack staff stuff study stock straight strong struck stopped stopping spot soft sought sat top
drop shop swap mop chop job cup help hold holding whole hall hot heart hard home fault salt called
halted free freely please trees these breeze phrase friends feet fields priest peace pause slow
slowly
"""
_LIKE_ROBOT = """
robert robin rabbit robots robe road roll rose rope row boat wrote report remote result hey okay
"""
_OTHER_NAMES = """
robert roberta roberto robin rabbit roland ronald rupert roger albert herbert robots robotic
robotics
"""
# What people might ask of an arm that it has not been taught.
_CHORES = """
bake bend blow boil break bring brush build carry catch check chop clap clean clear climb close cook
count cover cut dance dig dip draw drill drink drive drop dry dump dust eat empty feed fetch fill
fit fix flip fold fry glue grab grind hang heat hide hit iron join juggle jump kick knock lay lean
lift load lock measure melt mix mop pack paint pass pat peel pinch plant play plug point poke polish
pour press pull pump punch push reach read rinse roll rub salute sand saw scan scoop scrape screw
scrub serve set sew shake shave shut sing sit slice slide sort spin spray spread squeeze stamp steer
stick swap sweep swing swipe tap tear test throw tie tilt touch turn twist type walk wash watch
weigh weld whip whisk wind wrap write
"""
_THINGS = """
apple bag ball basket bath bed bedroom bench bin block board book bottle bowl box bread cabinet cake
car chair coffee corner counter cupboard desk dinner dish dishes door floor food fork fridge garden
glass hall jar juice kettle key kitchen knife lamp laundry lid lunch milk mug office oven pan paper
pen phone pipe plate pot rack salad seat sofa soup spoon stairs stove table toast tool towel toy
trash tea tray wall water window wine
"""
_TIMES = "afterwards later soon today tomorrow tonight unless"

# The last onset and the last coda are empty.
_ONSETS = "b ch d f g h j k l m n p r s sh t th v w y z "
_VOWELS = "a e i o u ee oo ay ow oy ar er or"
_CODAS = "n l ng t k m d "

# Words that people often say on their own.
_CALLS = """
go yes no left right up down hello hi bye sorry thanks sure wait wow help forward backward happy
ready fine
"""

COMMON = (_CALLS + _COMMON).split()
DECOYS = (_COMMON + _LIKE_STOP + _LIKE_ROBOT).split()
OTHER_NAMES = _OTHER_NAMES.split()  # which may be called out in place of the wake word
NEGATIONS = ["don't", "not", "never"]
QUESTIONS = {"how", "what", "why", "where", "who", "which"}
THINGS = _THINGS.split()
EVERYDAY = [
    *THINGS,
    *_TIMES.split(),
    *_CHORES.split(),
    *(chore.removesuffix("e") + "ing" for chore in _CHORES.split()),
]
# Those that the model knows can be strung together to fit a word that is outside the grammar.
SYLLABLES = [
    "".join(parts)
    for parts in product(*(sounds.split(" ") for sounds in (_ONSETS, _VOWELS, _CODAS)))
]
