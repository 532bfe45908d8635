"""Which cache marks a batch keeps, and which request goes ahead to write what the others read.

The provider runs a batch's requests at once and in any order, so each might pay for a write.
Its advice is to send one alone, with marks that last an hour, and the rest when that has ended.
The rest have marks for five minutes, with which a miss costs a quarter more and not double.

A restart forgets what was written. Another request then goes ahead, and is billed as a read.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from csconsole.llm.cache_marks import BREAK_EVEN
from csconsole.llm.messages import Usage

# A write for an hour costs double. With this many it pays, even if a third of the reads miss.
FEWEST_SHARING = 5
LIFETIME_SECONDS = 3600
# However late a writer's answer comes, its readers get this long to follow it.
FOLLOWING_SECONDS = 900


@dataclass(slots=True)
class _Written:
    until: float
    gain: float = 0  # of its readers, in tokens read


@dataclass
class Order:
    """Of some requests, by id. Any that it does not name goes as usual."""

    writers: dict[int, list[str]] = field(default_factory=dict)  # with the prefixes to write
    waiting: set[int] = field(default_factory=set)
    readable: set[str] = field(default_factory=set)  # Every other mark is taken off.


class Prefixes:
    """Its times are by the wall clock, as a batch's is."""

    def __init__(self) -> None:
        self._written: dict[str, _Written] = {}

    def order(
        self, marked: Mapping[int, list[str]], being_written: Collection[str], now: float
    ) -> Order:
        written = self._written = {
            prefix: each for prefix, each in self._written.items() if each.until > now
        }
        order = Order(readable={prefix for prefix, each in written.items() if each.gain >= 0})
        sharing = Counter(prefix for own in marked.values() for prefix in own)
        taken = set(being_written)
        for request_id, own in marked.items():
            new = [prefix for prefix in own if prefix not in written]
            if not taken.isdisjoint(new):
                order.waiting.add(request_id)
            elif shared := [prefix for prefix in new if sharing[prefix] >= FEWEST_SHARING]:
                order.writers[request_id] = shared
                taken.update(shared)
        return order

    def note_written(self, prefixes: list[str], sent_at: float, now: float) -> None:
        """Also for a writer that failed, or each request in turn would wait for a batch."""
        for prefix in prefixes:
            self._written[prefix] = _Written(
                max(sent_at + LIFETIME_SECONDS, now + FOLLOWING_SECONDS)
            )

    def note_read(self, prefixes: list[str], sent_at: float, usage: Usage) -> None:
        """Hits are not promised. A prefix whose misses outweigh its hits loses its mark."""
        for each in filter(None, map(self._written.get, prefixes)):
            each.gain += usage.cache_read_tokens - BREAK_EVEN * usage.cache_write_tokens
            if usage.cache_read_tokens:
                each.until = max(each.until, sent_at + LIFETIME_SECONDS)
