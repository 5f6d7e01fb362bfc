import numpy as np

from tutee.speech.audio import FRAME, RATE, denoised, level
from tutee.speech.recogniser import Hypothesis, Word, pooled, text_of


def test_denoising_takes_the_hiss_and_leaves_the_note():
    hiss = np.random.default_rng(0).normal(0, 300, RATE)
    note = 3000 * np.sin(0.2 * np.arange(RATE)) * (np.arange(RATE) >= RATE // 2)
    cleaned = denoised((hiss + note).astype(np.int16).reshape(-1, FRAME)).ravel()
    assert level(cleaned[:7000]) < level(hiss) - 6
    assert level((cleaned - note)[9000:15000]) < level(hiss) - 3


def test_what_both_hearings_allow_beats_what_only_one_prefers():
    def hearing(**scores):
        return [Hypothesis([Word(text, 0, 1)], score) for text, score in scores.items()]

    guesses = pooled(hearing(why=100, wipe=99), hearing(white=7, wipe=5))
    assert (text_of(guesses[0].words), guesses[0].score) == ("wipe", -1.5)
