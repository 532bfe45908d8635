"""Whether the checks and signals take linear time on text made to hurt them.

python -m tests.benchmarks.hostile_text [MEGABYTES]

One megabyte, the default, takes about two minutes.
"""

import sys
import time

from csconsole.judge import checks
from csconsole.watch.drift.signals import measure

# Four times the text may take twice four times as long; quadratic time would take sixteen.
GROWTH = 8
UNITS = [
    *'a 1#[(`"<>*|\n\t{«\u0301ђ',
    *("a ", "1 ", "1,", "1.", "1 000", "a1", "](", "](a(", "[a]: ", "[insert ", "<a ", "<a b="),
    *("<!--", "&a", "`a", "```\n", "> a\n", "# a\n", "- a\n", "a\n", "|-", "http://", "www."),
    *("http://a(", '"a b c d e" ', "„a ", "a\u0301\u0316", "\u0301\u0316", "... ", "href=", "a:"),
]


def texts(size):
    for unit in UNITS:
        yield repr(unit), unit * (size // len(unit)) + "x"
    yield "'# ' and spaces", "# a" + " " * size + "x"
    yield "numbers", " ".join(f"{n}.5" for n in range(size // 8))
    yield "links", " ".join(f"[a](http://{n}.example)" for n in range(size // 26))
    yield "quotations", " ".join(f'"a b c d {n}"' for n in range(size // 16))
    yield "one quotation", '"' + "a … " * (size // 4) + 'b"'


CHECKS = {
    "words": lambda text: checks.words(1, 2)(text),
    "title": lambda text: checks.title(max=60)(text),
    "structure": lambda text: checks.structure(lists=1, tables=1, sections=["a b"])(text),
    "complete": lambda text: checks.complete()(text),
    "contains": lambda text: checks.contains("a a b")(text),
    "avoids": lambda text: checks.avoids("a a b", "b*")(text),
    "no_repeats": lambda text: checks.no_repeats()(text),
    "no_leftovers": lambda text: checks.no_leftovers()(text),
    "language": lambda text: checks.language("sr-Latn")(text),
    "links_from": lambda text: checks.links_from([])(text),
    "numbers_from": lambda text: checks.numbers_from(text)(text),
    "quotes_from": lambda text: checks.quotes_from(text)(text),
    "rubric": lambda text: checks.rubric("a").question(text) and checks.rubric("a").read(text),
    "signals": lambda text: measure(text, text),
}


def seconds(run, text):
    start = time.process_time()
    run(text)
    return time.process_time() - start


def main(megabytes=1.0):
    size = int(megabytes * 2**20)
    print(f"{'check':<14}{'slowest':>9}  {'on':<18}target: linear")
    for name, run in CHECKS.items():
        run("Warm up.")
        pairs = zip(texts(size // 4), texts(size), strict=True)
        times = [
            (seconds(run, big), seconds(run, small), kind) for (kind, small), (_, big) in pairs
        ]
        slowest, _, on = max(times)
        steep = [kind for big, small, kind in times if big > GROWTH * small + 0.05]
        print(f"{name:<14}{slowest:>7.2f} s  {on:<18}{f'MISSED on {steep}' if steep else 'met'}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
