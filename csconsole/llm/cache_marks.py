"""Which prefixes of a request to mark for the provider's cache, by what has been sent before.

A write costs a quarter more than plain input, and a read nine tenths less. So a mark pays only on
a prefix that is sent again within the cache's lifetime. Each step keeps count of how often its
prefixes of each kind were, and a prefix is marked when the odds are good enough.

Nothing here reads a clock, waits or locks. The same requests at the same times get the same marks.
"""

from array import array
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import accumulate, pairwise, takewhile
from typing import Generic, TypeVar

from csconsole.llm.messages import CACHE_MARK, SHORTEST_CACHED, Block, Request, blocks_of
from csconsole.values.records import TEXT

T = TypeVar("T")

BREAK_EVEN = 0.25 / 0.9
LIFETIME_SECONDS = 290  # five minutes, less a margin for the way there
MOST_MARKS = 4  # that the API takes in one request
MOST_CUTS = 4
# With this many calls to come, one write in vain adds about 1% to their cost.
MANY = 20
MOST_GUESSES = 5
# Where a first prompt is cut on a guess. Whatever the next ones share, most of it is then cached.
GUESSED_SHARES = (1 / 2, 7 / 8)
WEIGHT_OF_THE_PAST = 8  # Earlier runs count as this many prompts, so that a change soon shows.
MOST_PREFIXES, MOST_PROMPTS, MOST_ODDS = 8192, 1024, 4096
MEMORY_OF_ODDS = 64  # Their counts are halved here, so that they follow a change.
NEAR = 512  # How far a cut moves back to reach the end of a paragraph, a line or a word.
# Prompts are compared in pieces that end here: short ones at first, then 0.4% of what came before.
_GRID = list(
    takewhile(
        lambda end: end < 2**25,
        accumulate(range(10**4), lambda end, _: end + max(64, end >> 8), initial=0),
    )
)


class Kind(Enum):
    """Where a prefix ends."""

    TOOLS = auto()
    SYSTEM = auto()
    FILE = auto()
    START = auto()  # within the prompt
    PROMPT = auto()
    TURN = auto()  # of an agent


class Sending(Enum):
    FIRST = auto()
    RETRY = auto()  # by the step that sent it last
    SECOND = auto()


@dataclass(slots=True)
class Odds:
    """How often one step's prefixes of one kind, at one sending, were sent again in time."""

    again: float
    sent: float

    @property
    def are_good(self) -> bool:
        return self.again > BREAK_EVEN * self.sent


@dataclass(slots=True, eq=False)
class Seen:
    """What is known of one prefix."""

    at: float
    caller: int = 0
    request: int = 0
    senders: int = 0
    odds: Odds | None = None  # that gain if it is sent again
    pays: bool = False
    cached_until: float = 0
    cuts: tuple[int, ...] = ()  # Of a whole prompt: those with which it was cached.


@dataclass(frozen=True, slots=True)
class Prefix:
    kind: Kind
    place: int  # the number of its file or message, or its length within the prompt
    seen: Seen
    may_write: bool


@dataclass(slots=True)
class _Prompt:
    pieces: "array[int]"  # a hash of each
    cuts: tuple[int, ...] = ()  # where it was split, for marks


@dataclass(frozen=True)
class Plan:
    """A request's prefixes that are long enough to cache, shortest first."""

    request: Request
    prefixes: list[Prefix]
    cuts: tuple[int, ...]  # those that the prompt has whatever is marked
    prompt: _Prompt

    def marks(self, now: float) -> list[Prefix]:
        """The longest one to read and the longest one to write, and then the most widely shared."""
        reads = [each for each in self.prefixes if each.seen.cached_until > now]
        writes = [each for each in self.prefixes if each.may_write and each.seen.pays]
        useful = (each for each in self.prefixes if each in reads or each in writes)
        chosen = [*dict.fromkeys([*reads[-1:], *writes[-1:], *useful])][:MOST_MARKS]
        return [each for each in self.prefixes if each in chosen]

    def candidates(self) -> list[Prefix]:
        """For a batch, which keeps the marks that its requests turn out to share."""
        found = [
            each
            for each in self.prefixes
            if each.kind is not Kind.TURN
            and (each.kind is not Kind.PROMPT or each.seen.senders > 1)
        ]
        return found[: MOST_MARKS // 2] + found[MOST_MARKS // 2 :][-MOST_MARKS // 2 :]

    def note_cached(self, marks: list[Prefix], now: float) -> None:
        for each in marks:
            each.seen.cached_until = now + LIFETIME_SECONDS

    def take_back(self) -> None:
        """The request was turned away, so its prompt counts as new when it comes again."""
        for seen in (each.seen for each in self.prefixes if each.kind is Kind.PROMPT):
            if seen.odds and seen.senders == 1:
                seen.odds.sent -= 1
                seen.odds, seen.caller, seen.request, seen.senders = None, 0, 0, 0

    def marked(self, marks: list[Prefix]) -> Request:
        """The request to send. Its text is the same, though its prompt may be in several blocks."""
        request = self.request
        at = {kind: {each.place for each in marks if each.kind is kind} for kind in Kind}
        cuts = self.prompt.cuts = tuple(sorted({*self.cuts, *at[Kind.START]}))
        for each in self.prefixes:
            if each.kind is Kind.PROMPT:
                each.seen.cuts = cuts
        if not marks:
            return request
        first, *later = request.messages
        prompt, *feedback = blocks_of(first["content"])
        ends = at[Kind.START] | ({len(prompt["text"])} if at[Kind.PROMPT] else set())
        parts = [
            {
                "type": "text",
                "text": prompt["text"][start:end],
                **(CACHE_MARK if end in ends else {}),
            }
            for start, end in pairwise([0, *cuts, len(prompt["text"])])
        ]
        messages = [{**first, "content": [*parts, *feedback]}, *later]
        for number in at[Kind.TURN]:
            messages[number] = {**messages[number], "content": _ending(messages[number]["content"])}
        return replace(
            request,
            tools=_ending(request.tools) if at[Kind.TOOLS] else request.tools,
            system=_ending(request.system or "") if at[Kind.SYSTEM] else request.system,
            cached_files=frozenset(at[Kind.FILE]),
            messages=messages,
        )


class _Recent(OrderedDict[Hashable, T], Generic[T]):
    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def put(self, key: Hashable, value: T) -> T:
        self[key] = value
        self.move_to_end(key)
        if len(self) > self._most:
            self.popitem(last=False)
        return value


@dataclass(frozen=True)
class Outlook:
    """What is known of a step before its first call in this engine."""

    ahead: int = 0  # the calls that are about to come
    # The rest is from its earlier runs.
    saving: int = 0
    first_tries: int = 0
    first_rejected: int = 0
    calls: int = 0

    @property
    def guesses(self) -> int:
        """How many writes it may risk. None, once the cache has cost it more than it saved."""
        return min(self.ahead // MANY, MOST_GUESSES) if self.saving >= 0 else 0

    @property
    def wants_a_trial(self) -> bool:
        """Whether its first prompts are marked, to see how many of them are rejected."""
        return self.guesses > 0 and self.first_tries < MANY

    def odds_of_a_retry(self) -> Odds | None:
        if self.wants_a_trial:
            return Odds(self.first_rejected, self.first_tries - self.guesses)
        if self.first_tries < MANY or self.saving < 0:
            return None
        return Odds(WEIGHT_OF_THE_PAST * self.first_rejected / self.first_tries, WEIGHT_OF_THE_PAST)

    def odds_of_a_second_turn(self) -> Odds:
        """An agent is expected to go on, unless this one has mostly ended at once."""
        weight = min(1, WEIGHT_OF_THE_PAST / max(1, self.first_tries))
        went_on = min(max(0, self.calls - self.first_tries), self.first_tries)
        return Odds(0.5 + weight * went_on, 1 + weight * self.first_tries)


@dataclass(frozen=True)
class Sender:
    step: Hashable  # The calls of one step in all jobs, which are alike.
    caller: Hashable  # That step in one job.
    outlook: Outlook | None = None  # It counts only for the step's first request.
    is_batched: bool = False


class History:
    """It holds hashes and counts, and no text. Its size is bounded."""

    def __init__(self) -> None:
        self._seen = _Recent[Seen](MOST_PREFIXES)
        self._odds = _Recent[Odds](MOST_ODDS)
        self._steps = _Recent[bool](MOST_ODDS)
        # The latest prompt that began with each 4,096 characters, with each 8,192, and so on.
        self._prompts = _Recent[_Prompt](MOST_PROMPTS)

    def knows(self, step: Hashable) -> bool:
        return step in self._steps

    def marks_prompts(self, step: Hashable) -> bool:
        odds = self._odds.get(_of_prompts(step))
        return bool(odds and odds.are_good)

    def see(self, request: Request, sender: Sender, now: float) -> Plan:
        """Counts the request's prefixes as sent. A second try of one call counts for nothing."""
        outlook = Outlook() if self.knows(sender.step) else sender.outlook or Outlook()
        self._steps.put(sender.step, True)
        if request.origin.is_retried and (odds := outlook.odds_of_a_retry()):
            self._odds.put(_of_prompts(sender.step), odds)
        first, *later = request.messages
        prompt, *feedback = blocks_of(first["content"])
        text, is_agent = prompt["text"], request.origin.purpose == "agent" or bool(request.tools)
        if is_agent and outlook.first_tries:
            self._odds.put(_of_prompts(sender.step), outlook.odds_of_a_second_turn())
        identity = hash((sender.caller, text, repr(feedback), len(later)))
        prefixes: list[Prefix] = []

        def add(kind: Kind, place: int, key: int, size: int, is_known: bool = False) -> None:
            if size < SHORTEST_CACHED:
                return
            seen = self._recent(key, now) or Seen(now, senders=is_known)
            self._seen.put(key, seen)
            # What an agent's later turns begin with is only ever read.
            is_past = kind in (Kind.PROMPT, Kind.TURN) and place < len(later)
            if is_past:
                _credit(seen, identity)
            elif seen.request != identity:
                _credit(seen, identity)
                self._count(seen, kind, place, sender, is_agent)
                seen.request = identity
                seen.pays |= outlook.guesses > 0 and kind in (Kind.TOOLS, Kind.SYSTEM, Kind.FILE)
            seen.at = now
            prefixes.append(Prefix(kind, place, seen, not is_past))

        key = size = 0
        for kind, place, key, size in _before_the_prompt(request, sender):
            if kind:
                add(kind, place, key, size)
        whole = hash((key, text))
        cuts: tuple[int, ...] = ()
        own = _Prompt(array("q"))
        # A thinking block is signed with all before it, so an agent's prompt keeps its one block.
        if len(text) > SHORTEST_CACHED and not is_agent:
            cuts, shared, own = self._shared_start(key, text)
            if known := self._recent(whole, now):
                cuts = known.cuts
            if outlook.guesses and not (known or shared):
                cuts = own.cuts = _guessed_cuts(text)[: max(0, MOST_MARKS - 1 - len(prefixes))]
                for number, end in enumerate(cuts):
                    seen = Seen(now, hash(sender.caller), identity, senders=1, pays=True)
                    self._seen.put(hash((key, cuts[:number], text[:end])), seen)
            ends = dict.fromkeys(cuts, True)
            if not known and len(cuts) < MOST_CUTS:
                ends |= self._new_cut(key, text, cuts, shared, now)
            for number, (end, is_known) in enumerate(ends.items()):
                add(Kind.START, end, hash((key, cuts[:number], text[:end])), size + end, is_known)
        add(Kind.PROMPT, 0, whole, size + len(text))
        key, size = hash((whole, repr(feedback))), size + len(text)
        from_user = [number for number, each in enumerate(later, 1) if each["role"] == "user"]
        for number, message in enumerate(later, 1):
            written = repr(message["content"])
            key, size = hash((key, written)), size + len(written)
            if number in from_user[-2:]:
                add(Kind.TURN, number, key, size)
        return Plan(request, prefixes, cuts, own)

    def _recent(self, key: int, now: float) -> Seen | None:
        seen = self._seen.get(key)
        return seen if seen and now - seen.at < LIFETIME_SECONDS else None

    def _count(self, seen: Seen, kind: Kind, place: int, sender: Sender, is_agent: bool) -> None:
        caller = hash(sender.caller)
        if seen.caller == caller:
            sending = Sending.RETRY
        else:
            seen.caller, seen.senders = caller, seen.senders + 1
            sending = Sending.FIRST if seen.senders == 1 else Sending.SECOND
        if seen.senders > 2:
            seen.pays = True
            return
        name = (sender.step, kind, 0 if kind is Kind.START else min(place, 4), sending)
        odds = self._odds.get(name) or _first_odds(kind, place, sending, is_agent)
        seen.pays = odds.are_good
        seen.odds = self._odds.put(name, odds)
        odds.sent += 1
        if odds.sent > MEMORY_OF_ODDS:
            odds.again, odds.sent = odds.again / 2, odds.sent / 2

    def _shared_start(self, key: int, text: str) -> tuple[tuple[int, ...], int, _Prompt]:
        """The cuts of the nearest earlier prompt that fit this one, and how much the two share."""
        ends = [0]
        for start, end in pairwise(_GRID[: bisect_right(_GRID, len(text)) + 1]):
            # What is shared most often ends with a paragraph, so a piece ends there too.
            if (at := text.find("\n\n", start, end - 1)) >= 0:
                ends.append(at + 2)
            ends.append(min(end, len(text)))
        own = _Prompt(array("q", [hash(text[start:end]) for start, end in pairwise(ends)]))
        nearest, length = None, SHORTEST_CACHED
        while length <= len(text):
            anchor = hash((key, text[:length]))
            nearest = self._prompts.get(anchor) or nearest
            self._prompts.put(anchor, own)
            length *= 2
        if not nearest:
            return (), 0, own
        pairs = zip(own.pieces, nearest.pieces, strict=False)
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        cuts: tuple[int, ...] = ()
        for cut in nearest.cuts:  # One in the piece that differs may fit too, if it is known.
            is_known = hash((key, cuts, text[:cut])) in self._seen
            if not (is_known and text[cut:].strip()):
                break
            cuts += (cut,)
        own.cuts = cuts
        return cuts, ends[same], own

    def _new_cut(
        self, key: int, text: str, cuts: tuple[int, ...], shared: int, now: float
    ) -> dict[int, bool]:
        """At most one, with whether the text before it has been sent already.

        Where nothing is shared yet, the likeliest place is before the last paragraph.
        """
        start, last = max(cuts, default=0), len(text.rstrip())
        least = start + SHORTEST_CACHED
        guess = text.rfind("\n\n", 0, last) + 2
        is_recurring = self._recent(hash((key, cuts, text[:guess])), now)
        if guess >= least and (shared < least or (is_recurring and shared - guess < NEAR)):
            return {guess: False}
        shared = min(shared, last - 1)
        found, is_worth_it = (
            _break_before(text, shared),
            shared >= (start + NEAR if cuts else least),
        )
        return {found: True} if is_worth_it and text[start:found].strip() else {}


def _break_before(text: str, end: int) -> int:
    breaks = (text.rfind(each, end - NEAR, end) for each in ("\n\n", "\n", " "))
    return next((at + 1 + text.startswith("\n\n", at) for at in breaks if at > 0), end)


def _guessed_cuts(text: str) -> tuple[int, ...]:
    cuts = [0]
    for share in GUESSED_SHARES:
        end = _break_before(text, int(share * len(text)))
        if end >= SHORTEST_CACHED and text[cuts[-1] : end].strip() and text[end:].strip():
            cuts.append(end)
    return tuple(cuts[1:])


def _of_prompts(step: Hashable) -> Hashable:
    """The name of the odds that a step's new prompt is sent again."""
    return step, Kind.PROMPT, 0, Sending.FIRST


def _credit(seen: Seen, request: int) -> None:
    if seen.odds and seen.request != request:
        seen.odds.again += 1
        seen.odds = None


def _first_odds(kind: Kind, place: int, sending: Sending, is_agent: bool) -> Odds:
    """What is assumed of a step before it has shown anything."""
    if sending is Sending.SECOND:
        return Odds(0.5, 1)
    if is_agent and kind in (Kind.PROMPT, Kind.TURN):
        # An agent seldom ends at once, and one that has had two turns is likely to go on.
        return Odds(2, 2) if place > 2 else Odds(0.5, 1)
    return Odds(0, 6 if kind is Kind.PROMPT or sending is Sending.RETRY else 1)


def _before_the_prompt(
    request: Request, sender: Sender
) -> Iterator[tuple[Kind | None, int, int, int]]:
    """Each part's kind, number, key and size so far, in the order in which the API caches them."""
    tools = repr(request.tools)
    key, size = hash((request.model, sender.is_batched, tools)), len(tools) if request.tools else 0
    yield Kind.TOOLS if request.tools else None, 0, key, size
    # A change of the schema or of the thinking ends the use of all that is cached after the tools.
    system = "".join(block["text"] for block in blocks_of(request.system or ""))
    key = hash((key, repr((request.schema, request.effort, request.params)), system))
    size += len(system)
    yield Kind.SYSTEM if system else None, 0, key, size
    for number, file in enumerate(request.files):
        key = hash((key, file.name, file.sha256))
        size += file.size if file.media_type == TEXT else SHORTEST_CACHED
        yield Kind.FILE, number, key, size


def _ending(content: str | list[Block]) -> list[Block]:
    *blocks, last = blocks_of(content)
    return [*blocks, last | CACHE_MARK]
