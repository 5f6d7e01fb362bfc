"""The tuned numbers of listening, with what each group was tuned on.

Times are in seconds and levels in dB. A score margin is a difference in log-likelihood. All were
set by hand, with the default model; the benchmark `speech.listening` shows what a change does.
Its script has the lists of sentences that are named here.
"""

from typing import NamedTuple


class StopParameters(NamedTuple):
    """Tuned on 60 real "stop" clips from Speech Commands, alone and over noise or talk at 10 dB."""

    decode_level: float = -14.0  # louder than for sentences: a shout may peak in a puff of breath
    # How often each is in a grammar. People reach for the first stop word, so it is favoured.
    trigger_first_word: int = 20
    trigger_unknown: int = 5
    first_word: int = 80
    other_words: int = 3
    wake_word: int = 40

    # When to decode.
    drop: float = 11.0  # below the peak of `peak_window`, at which a word has ended
    drop_window: float = 0.04
    peak_window: float = 0.4
    trigger_window: float = 0.8  # after the trigger, in which each drop is decoded
    burst: float = 12.0  # above the room, for a sound that is decoded with no trigger
    burst_room: tuple[float, float] = 1.0, 0.45  # from and to how long ago the room is measured
    final_delay: float = 0.36  # from the trigger to the last decoding, drop or no drop
    retry_delay: float = 0.22  # after a doubtful decoding

    # What to decode.
    look_back: float = 1.1
    gap_search: tuple[float, float] = 0.4, 0.1  # before and after that, for a quiet place to start
    dictionary_look_back: float = 0.6  # before the word, with the whole dictionary

    # What to accept.
    rival_margin: float = 4.0  # by which a hypothesis may trail the best, and still count
    overlap: float = 0.06  # with the last stop, which a new one may have
    guard: float = 0.04  # at each end of a word, left out when its surroundings are measured
    last_word_lead: float = 15.0  # over all that follows, for a word to count as the last
    # Time before the word, and level by which it must exceed that, to count as said on its own.
    isolation: tuple[float, float] = 0.25, 6.0
    strict_isolation: tuple[float, float] = 0.5, 9.0  # if it could also be another word

    # In noise, and over the robot's voice.
    louder: float = 3.0  # by which a person is told from the room, or from the robot
    masked_margin: float = 3.0  # by which a stop may trail the best, if noise could have masked it
    short_word: float = 0.44
    room_window: float = 0.5
    loudest_window: float = 1.2  # in which nothing before the word may be as loud
    robot_peak: tuple[float, float] = 0.2, 0.18  # from and to how long ago a person's peak was
    robot_voice: tuple[float, float] = 1.2, 0.4  # the same for the robot's own level
    robot_peak_window: float = 0.3
    robot_look_back: float = 0.6


class OnsetParameters(NamedTuple):
    """Where a sentence may begin. What these were tuned on was not recorded."""

    rise: float = 7.0  # above the level of `room`
    room: tuple[float, float] = 0.4, 0.08  # from and to how long ago
    duration: float = 0.04  # for which the rise must hold
    min_level: float = -65.0
    min_interval: float = 0.35
    louder: float = 5.0  # than the last onset's sound, for another to count sooner
    louder_interval: float = 0.12
    swell: float = 0.2  # that a word may take to become `louder` than all of `swell_room`
    swell_room: tuple[float, float] = 1.0, 0.35
    max_age: float = 4.0  # after which a sentence that had to wait its turn is dropped
    overlap: float = 0.2  # with the last sentence, which a new one may have


class WakeWordParameters(NamedTuple):
    """Tuned on synthetic voices: the lists TUNING and TUNING_MISSES, and the miss "Hobbit"."""

    weight: int = 40  # how often it is in its grammar
    look_back: float = 0.3  # before the onset
    duration: tuple[float, float] = 0.45, 0.4  # decoded after the onset: fixed, and for each word
    room: tuple[float, float] = 0.5, 0.06  # from and to how long before the onset it is measured
    min_above_room: float = 9.0  # below this, it is in the flow of talk
    margin: float = 4.0  # by which it may trail the best, if a known sentence follows it
    cut_off: float = 0.08  # if it ends this close to the end of the sound, more is decoded
    talk_gap: float = 0.15  # a word that ends this close before it makes it part of other talk
    talk_overlap: float = 0.1  # unless that word ends this close to its end
    late_start: float = 0.08  # after the onset, from which it may be the end of another word
    pause: tuple[float, float] = 0.28, 0.04  # from and to how long before it there must be quiet
    pause_depth: float = 6.0
    drowned: float = 10.0  # a doubtful one is dropped when a sound this much louder follows
    # An answer needs no wake word, and its first sound stands in for one.
    answer_duration: float = 0.3
    answer_start: float = 0.06  # before the onset, to test for a pause
    answer_look_back: float = 0.12


class EndpointParameters(NamedTuple):
    """When a sentence has ended. Tuned on synthetic voices saying the list TUNING."""

    max_sentence: float = 20.0
    max_answer: float = 3.0
    # Silence that ends a sentence. People pause longer before they have finished one.
    after_command: float = 0.25
    after_name: float = 0.7
    after_fragment: float = 1.0
    after_wake_word: float = 2.5

    look_back: float = 0.15  # before the sentence, where decoding starts
    min_pause: float = 0.14  # before it is worth decoding
    min_pause_in_noise: float = 0.22
    poll: float = 0.6  # between decodings in a room so loud that no pause comes
    loud_room: float = 11.0  # a speaker less than this above the room is in such a room
    quiet_poll_factor: int = 3
    poll_divisor: int = 4  # a long sentence is decoded no more often than its length over this
    unfinished_word: float = 0.1  # a word that ends this close to now may be cut off
    fading: float = 0.25  # for which a word may go on, below the level of a loud room
    fading_in_noise: float = 0.12  # the same, as a rule
    word_edge: float = 0.08  # of sound at a word's edge, which may belong to it
    syllable: float = 0.08  # for which a word's level must hold, in noise
    soft_word_gap: float = 0.03  # after the last word, where a search for softer ones starts

    # The speaker's levels.
    room: tuple[float, float] = 1.5, 0.1  # from and to how long before the sentence it is measured
    room_percentile: int = 96
    steady_range: float = 6.0  # a room whose level varies more than this has voices in it
    above_room: float = 3.0
    speech_range: float = 8.0  # within this of their peak, they are surely speaking
    # Among voices, a word is the speaker's if it is this near their peak, and this far above them.
    voices_range: float = 9.0
    above_voices: float = 4.5
    silence_range: float = 25.0  # and further below it than this, they are surely not
    fade_range: float = 33.0


class ConfidenceParameters(NamedTuple):
    """When a motion is doubted. Tuned on synthetic voices: the lists TUNING and TUNING_MISSES,
    and the misses "how do you" and "do pull"."""

    # How often each is in the grammar, among the decoys.
    everyday_weight: int = 2
    warning_weight: int = 12  # negations, and other names than the robot's
    unknown_weight: int = 200

    sentence_margin: float = 3.0  # by which a sentence may trail the best string of words
    margin_per_word: float = 0.5  # the same for a long one, which has more chances to go wrong
    alternatives: int = 48  # hypotheses that are listed
    motion_margin: float = 1.5
    rival_margin: float = 2.0  # a motion this close to another meaning is ambiguous
    warning_margin: float = 2.0  # "don't", or another's name, is believed from this far behind
    question_margin: float = 3.0  # and a word that would make it a question, from this far
    outside_margin: float = 1.0  # and any other real word that the grammar lacks
    last_word_margin: float = 4.0  # and more words that would change a motion

    min_above_others: float = 5.0  # for the speaker's words to be told from theirs by level
    faint_word_cost: float = 3.0  # in noise, for a word that is no louder than the room
    faint_tail: float = 0.45  # after the last word, in which such words are looked for
    max_audible_tail: float = 0.09  # of sound above the room, within that
    max_unexplained: float = 0.15  # of loud sound between the words
    word_guard: tuple[float, float] = 0.04, 0.06  # before and after a word, which is not counted


class RivalParameters(NamedTuple):
    """The second opinion on a word. Tuned on the real speakers who are not held out."""

    usual_words: int = 800  # the commonest, which are every word's rivals
    similar_words: int = 200  # the nearest in sound
    alternatives: int = 64
    filler_per_option: int = 40
    max_gap: float = 0.1  # to a neighbouring word, for it to be decoded too
    padding: float = 0.14
    min_overlap: float = 0.5  # with the word, for another to be in its place
    # A word's cost is minus its log probability in ordinary English.
    common_weight: float = 0.3
    rare_weight: float = 1.1
    neutral_cost: float = 10.0
    rare_cost: float = 12.5

    # The lead that a word needs, in a phrase of one, two or more syllables and gaps.
    lead_in_quiet: tuple[float, ...] = -0.3, -1.0, -3.0
    lead_in_noise: tuple[float, ...] = 3.0, -0.5, -3.0
    lead_over_chore: float = -1.0
    # In noise, a long name needs less of a lead over these.
    masked_hiss: float = 4.0  # a rival that lacks its "s", as "no boy" does for "snow boy"
    unlisted: float = 3.0  # no word in particular
    # The transcriber adds to a word's lead if it hears the same, and takes from it if not.
    max_credit: float = 3.5
    max_debit: float = 2.5  # in quiet; in noise it mishears too often
    misfit_weight: float = 0.7
    transcriber_padding: float = 0.25
    slurred_letters: int = 3
    brief_words: int = 3  # in a sentence with no name, all of which are checked in noise
    same_moment: float = 0.1  # within which two decodings place the same word
    extra_words: int = 2  # that a transcript may have, for the hearing still to be offered


STOP = StopParameters()
ONSET = OnsetParameters()
WAKE = WakeWordParameters()
ENDPOINT = EndpointParameters()
CONFIDENCE = ConfidenceParameters()
RIVALS = RivalParameters()
