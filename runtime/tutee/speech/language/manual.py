"""The manual's page of what can be said: `python -m tutee.speech.language.manual`."""

from collections import defaultdict

from tutee.speech.language.language import Language

_HEAD = """\
<!-- Made by: python -m tutee.speech.language.manual > docs/sentences.md -->
# What you can say

This page lists the sentences that the robot understands. You can
[speak them](listening.md), type them in the console, or pass them to `tutee say`:

```sh
tutee say "move left five centimetres"
```

- Begin a spoken sentence with the wake word, "{wake}". You do not need it for an answer to a
  question that was just asked, for feedback while you teach a task, or for the stop words:
  {stops}.
- Case, punctuation and "please" make no difference. Numbers can be digits or words, so you say
  the skill `pick_up-2` as "pick up two".
- Many [informal wordings](../runtime/tutee/speech/language/casual.toml) work too, such as "um,
  could you raise the arm a tiny bit". If you speak one, the robot first checks that it heard you
  correctly, unless you are only pausing, declining, ending a recording or asking something.
- The robot acts only if it understands the whole sentence. Otherwise it
  [suggests what you may have meant](listening.md#using-your-own-words).
- Negative sentences, questions and remarks do not move the arm. No sentence can enable the robot.

**A spoken stop does not replace a hardware stop.** In sentences, "program" and "job" mean a
[plan](plans.md).
"""

_TAIL = """
## New names

A name can have up to six words. The robot refuses a name that:

- is a stop word, or sounds like one;
- sounds like another name;
- already means something else, such as "finish" or "pour twice";
- contains the wake word or a negation; or
- contains one of {joiners}.

The robot warns you if a new name differs by only one sound from an ordinary word, as "goat" does
from "go".

## Your own sentences

To add sentences or change replies, write a TOML file like this example, and name it in the
setting `speech.sentences`. The built-in file,
[english.toml](../runtime/tutee/speech/language/english.toml), explains the template syntax.

```toml
stop_words = ["whoa"]

[intents.record]
say = ["(look | pay attention) [closely]"]

[choices.direction]
forward = "away from me"

[replies]
learned = "Now I know $name."
```

Your lists, rules and choices are added to the built-in ones. Your replies and `[plans]` phrases
replace the built-in ones.

To translate tutee, copy the built-in file, and put `replace = true` on its first line. Translate
the values, but not the keys. Any replies that you leave out stay in English. To speak in that
language, you also need a Vosk model for it.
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
