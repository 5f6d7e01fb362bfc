"""The manual's page of what can be said: `python -m tutee.speech.language.manual`."""

from collections import defaultdict

from tutee.speech.language.language import Language

_HEAD = """\
<!-- Made by: python -m tutee.speech.language.manual > docs/sentences.md -->
# What you can say

Speak or type the same sentences. Spoken ones start with the wake word, "{wake}", except {stops},
an answer to a question just asked, and feedback while you teach a task. Case, punctuation and
"please" make no difference, and numbers may be digits or words: the skill `pick_up-2` is said
"pick up two".

Many [looser wordings](../runtime/tutee/speech/language/casual.toml) work too, such as "um, could
you raise the arm a tiny bit". If one is spoken, the robot first asks whether it heard correctly.
It does not ask if you only pause, decline, end a recording or ask something.

A sentence counts only if all of it is understood. If it only names or means a skill, plan, place
or object, the robot asks "do you mean ...?", and a yes teaches it your wording. If one part of a
program is not understood, it asks about that part. Otherwise it suggests the nearest sentence that
it knows. Negations, questions and remarks move nothing. No sentence enables the robot,
and a spoken stop does not replace a hardware one.
"""

_TAIL = """
## New names

A name has up to six words. It is refused if it is or sounds like a stop word, sounds like another
name, already means something else ("finish", "pour twice"), or holds the wake word, a negation or
one of {joiners}. The robot warns you if a new name is one
sound from an everyday word, as "goat" is from "go".

## Your own sentences

A sentence file of your own adds to the built-in one,
[english.toml](../runtime/tutee/speech/language/english.toml), which explains the templates.
Lists grow, rules and choices gain alternatives, and replies and `[plans]` phrases are replaced.

```toml
stop_words = ["whoa"]

[intents.record]
say = ["(look | pay attention) [closely]"]

[choices.direction]
forward = "away from me"

[replies]
learned = "Now I know $name."
```

To translate, copy the built-in file, put `replace = true` on its first line, and change the words
but not the keys. Replies that you leave out stay in English. Speech also needs a model of that
language.
"""


def page(language: Language) -> str:
    """Markdown that lists each intent's examples under its topic."""
    sentences = language.sentences
    topics: dict[str, list[str]] = defaultdict(list)
    for templates in sentences.intents.values():
        examples = "<br>".join(templates.examples or [f"`{say}`" for say in templates.say])
        cells = [cell.replace("|", r"\|") for cell in (examples, templates.does)]
        topics[templates.topic].append(f"| {' | '.join(cells)} |\n")
    tables = [
        f"\n## {topic}\n\n| say | what it does |\n|---|---|\n{''.join(rows)}"
        for topic, rows in topics.items()
    ]
    head = _HEAD.format(wake=language.wake_word, stops=_quoted(sentences.stop_words))
    return head + "".join(tables) + _TAIL.format(joiners=_quoted(sentences.joiners))


def _quoted(words: list[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)


if __name__ == "__main__":
    print(page(Language()), end="")
