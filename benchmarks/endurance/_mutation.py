"""Rewrites Python or Cython so that one build holds every mutant, and a shared file picks one.

The file's first integer is the number of the active mutant, or 0. Integer n is set whenever mutant
n would have changed a decision, which shows the tests that could kill it.
"""

import io
import re
import tokenize
from itertools import pairwise
from typing import NamedTuple

SWITCHES, SWITCH_BYTES = "TUTEE_MUTANTS", 1 << 14  # the variable that names the file; its size
IN_CYTHON = f'''
cdef extern from * nogil:
    """
    #include <fcntl.h>
    #include <sys/mman.h>
    static int mutated(int number, int forced, int value) {{
        static volatile int* shared;
        if (!shared)
            shared = mmap(0, {SWITCH_BYTES}, 3, MAP_SHARED, open(getenv("{SWITCHES}"), O_RDWR), 0);
        shared[number] |= value != forced;
        return shared[0] == number ? forced : value;
    }}
    """
    bint mutated(int number, bint forced, bint value)
'''
IN_PYTHON = f"""
import mmap, os
_shared = memoryview(mmap.mmap(os.open(os.environ["{SWITCHES}"], os.O_RDWR), 0)).cast("i")
def mutated(number, forced, value):
    _shared[number] |= value != forced
    return forced if _shared[0] == number else value
"""
UNSEEN = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)


class Mutant(NamedTuple):
    function: str
    condition: str
    forced: bool
    earlier: int = 0  # how many of the same there are before it

    def __str__(self):
        primes = "'" * self.earlier
        return f"{self.function}: `{self.condition}`{primes} is {self.forced}"


def with_mutants(source, functions, first):
    """The new source, and the mutants of these functions, which are numbered from `first`."""
    starts = [0, *(match.end() for match in re.finditer("\n", source))]
    mutants, insertions = [], []
    for function, condition in _conditions(source):
        for tokens, forced in _mutations(condition) if function in functions else ():
            begin, end = (starts[row - 1] + at for row, at in (tokens[0].start, tokens[-1].end))
            call = f"mutated({first + len(mutants)}, {forced}, not not ("
            insertions += [(begin, -end, call), (end, 0, "))")]
            key = function, " ".join(source[begin:end].split()), forced
            mutants.append(Mutant(*key, sum(each[:3] == key for each in mutants)))
    for at, _, text in sorted(insertions, reverse=True):
        source = source[:at] + text + source[at:]
    return source, mutants


def _conditions(source):
    """Those of `if` and `elif`, and the truth values that are returned, each with its function."""
    line, function, is_test = [], None, False
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type != tokenize.NEWLINE:
            line += [token] * (token.type not in UNSEEN)
            continue
        words = [each.string for each in line]
        if words[0] in ("def", "cdef", "async") and "(" in words and words[-1] == ":":
            function = words[words.index("(") - 1]
            is_test = words[1] == "bint" or words[-2] == "bool"
        elif words[0] in ("if", "elif"):
            yield function, line[1:-1]
        elif words[0] == "return" and is_test and len(words) > 2:
            yield function, line[1:]
        line = []


def _mutations(condition):
    """It never holds, or it loses one clause. An `or` never holds only if all its clauses fail."""
    if len(_split(_bare(condition), "or")) == 1:
        yield condition, False
    yield from _clauses(condition)


def _clauses(tokens, neutral=None):
    """Each with the value that takes it out of its `and` or its `or`."""
    inner = _bare(tokens)
    for word in ("or", "and"):
        if len(parts := _split(inner, word)) > 1:
            return [each for part in parts for each in _clauses(part, word == "and")]
    within = _clauses(inner[1:]) if inner[0].string == "not" else []
    return within or ([] if neutral is None else [(tokens, neutral)])


def _bare(tokens):
    is_wrapped = tokens[0].string == "(" and all(depth for depth in _depths(tokens[:-1]))
    return _bare(tokens[1:-1]) if is_wrapped else tokens


def _split(tokens, word):
    depths = enumerate(_depths(tokens))
    cuts = [-1, *(n for n, depth in depths if not depth and tokens[n].string == word), len(tokens)]
    return [tokens[before + 1 : after] for before, after in pairwise(cuts)]


def _depths(tokens):
    depth = 0
    for token in tokens:
        depth += (token.string in ("(", "[", "{")) - (token.string in (")", "]", "}"))
        yield depth
