"""What it costs to measure and assess one output of 2,000 words.

python -m tests.benchmarks.watching
"""

import json
import random
import time
from statistics import median

from tests.support.prose import Watched, Writer

TARGET_MS = 5
CYRILLIC = str.maketrans("abcdefgijklmnoruvz", "абцдефгијклмнорувз")
FORMS = {
    "Markdown": lambda text: text,
    "Cyrillic letters": lambda text: text.translate(CYRILLIC),
    "JSON": lambda text: json.dumps({"title": "A title", "parts": text.split("\n\n")}),
}


def main():
    print(f"{'output':<18}{'median':>9}{'slowest':>10}   target")
    for name, form in FORMS.items():
        writer, watched, times = Writer(random.Random(1)), Watched(), []
        for _ in range(120):
            text = form(writer.article(2000, headings=8, sources=6))
            start = time.perf_counter()
            watched.see(text)
            times.append((time.perf_counter() - start) * 1000)
        usual, slowest = median(times[20:]), max(times[20:])
        verdict = "met" if usual < TARGET_MS else "MISSED"
        print(f"{name:<18}{usual:>6.2f} ms{slowest:>7.2f} ms   under {TARGET_MS} ms: {verdict}")


if __name__ == "__main__":
    main()
