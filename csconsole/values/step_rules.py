"""What every action does to every kind of step. docs/reference/actions.md has the same table.

The engine and the store ask this table, and keep no lists of kinds of their own. The type of each
column names the fates that its code can carry out.
"""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal, assert_never

from csconsole.values.states import StepKind


class Action(StrEnum):
    """The columns. Each is a field of `Rules`."""

    RETRY = auto()
    RETRY_FROM = auto()
    REJECT = auto()
    RELEASE = auto()
    CANCEL = auto()
    RETRACT = auto()
    NEW_INPUT = auto()  # enqueue --update
    RELOAD = auto()
    DRY_RUN = auto()
    TRY = "trial"
    PRUNE = auto()


class Fate(StrEnum):
    KEEP = auto()  # Its result stands, and it does not run again.
    FORGET = auto()  # Its result is dropped.
    RECHECK = auto()  # It is kept, and the step looks at it again when the job gets there.
    CORRECT = auto()  # It is kept, and its `update` runs when the job gets there.
    REDRAFT = auto()  # It is forgotten, or asked again with the note if it is the chosen draft.
    REOPEN = auto()  # It is forgotten, but a person's edit stays to be shown.
    REFUSE = auto()  # The action is refused if this step has begun.
    APPROVE = auto()  # If it is held, it is done.
    OVERWRITE = auto()  # If it is held, it may replace the edit that was shown.
    FREE = auto()  # Its keys are given back.
    PIN = auto()  # It is kept, and so are the job's keys, since something may have gone out.
    UNDO = auto()  # Its `undo` runs.
    NAME = auto()  # It is left, and the operator is told.
    GUARD = auto()  # It is kept. If new code skips it for another like it, the job is held.
    RUN = auto()
    READ = auto()  # It runs, and changes nothing outside its job. The run ends if it must.
    SKIP = auto()  # It is passed as if it had worked.
    STOP = auto()  # The run ends before it.
    REUSE = auto()  # It gets the old job's result. With none, it is as in a dry run.
    DRY = auto()  # It is as in a dry run.


F = Fate
_Redo = Literal[F.KEEP, F.FORGET, F.RECHECK, F.CORRECT, F.REOPEN]


@dataclass(frozen=True)
class Rules:
    """One row. No field has a default, so a new kind of step must answer for every action."""

    retry: Literal[F.KEEP, F.FORGET]
    retry_from: _Redo
    reject: _Redo | Literal[F.REDRAFT]
    release: Literal[F.KEEP, F.APPROVE, F.OVERWRITE]
    cancel: Literal[F.KEEP, F.FREE, F.PIN]
    retract: Literal[F.KEEP, F.UNDO, F.NAME]
    new_input: Literal[F.KEEP, F.FORGET, F.REOPEN, F.FREE, F.REFUSE]
    reload: Literal[F.KEEP, F.GUARD]
    dry_run: Literal[F.RUN, F.READ, F.SKIP, F.STOP]
    trial: Literal[F.REUSE, F.DRY]
    prune: Literal[F.KEEP, F.FORGET]


# fmt: off
def _rules_of(kind: StepKind) -> Rules:
    #                    retry     --from     reject     release      cancel  retract
    #                    --update  reload     dry run    try          pruning
    match kind:
        case StepKind.STEP:
            return Rules(F.KEEP,   F.FORGET,  F.FORGET,  F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.RUN,     F.REUSE,     F.FORGET)
        case StepKind.ASK | StepKind.AGENT:
            return Rules(F.KEEP,   F.FORGET,  F.REDRAFT, F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.RUN,     F.DRY,       F.FORGET)
        case StepKind.CLAUDE_AGENT:
            return Rules(F.KEEP,   F.FORGET,  F.FORGET,  F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.READ,    F.DRY,       F.FORGET)
        # A map's items may be a model's answer, or be prompts, so a trial lists them afresh.
        case StepKind.ROUTE | StepKind.MAP | StepKind.ITEM | StepKind.CODE:
            return Rules(F.KEEP,   F.FORGET,  F.FORGET,  F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.RUN,     F.DRY,       F.FORGET)
        case StepKind.ONCE:
            return Rules(F.KEEP,   F.CORRECT, F.CORRECT, F.OVERWRITE, F.PIN,  F.UNDO,
                         F.REFUSE, F.GUARD,   F.STOP,    F.REUSE,     F.KEEP)
        case StepKind.CORRECTION:
            return Rules(F.KEEP,   F.FORGET,  F.FORGET,  F.OVERWRITE, F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.STOP,    F.DRY,       F.FORGET)
        case StepKind.ENQUEUE | StepKind.SEND:
            return Rules(F.KEEP,   F.RECHECK, F.RECHECK, F.KEEP,      F.PIN,  F.NAME,
                         F.REFUSE, F.GUARD,   F.SKIP,    F.DRY,       F.FORGET)
        case StepKind.REVIEW:
            return Rules(F.KEEP,   F.REOPEN,  F.REOPEN,  F.APPROVE,   F.KEEP, F.KEEP,
                         F.REOPEN, F.KEEP,    F.SKIP,    F.DRY,       F.FORGET)
        case StepKind.RECALL:
            return Rules(F.KEEP,   F.FORGET,  F.FORGET,  F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.RUN,     F.REUSE,     F.FORGET)
        case StepKind.REMEMBER:
            return Rules(F.KEEP,   F.FORGET,  F.FORGET,  F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.SKIP,    F.DRY,       F.FORGET)
        case StepKind.UPDATE:
            return Rules(F.KEEP,   F.KEEP,    F.KEEP,    F.KEEP,      F.KEEP, F.KEEP,
                         F.KEEP,   F.GUARD,   F.READ,    F.REUSE,     F.FORGET)
        case StepKind.CLAIM:
            return Rules(F.KEEP,   F.RECHECK, F.RECHECK, F.KEEP,      F.FREE, F.KEEP,
                         F.FREE,   F.KEEP,    F.READ,    F.REUSE,     F.FORGET)
        case StepKind.SLEEP:
            return Rules(F.KEEP,   F.KEEP,    F.KEEP,    F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.SKIP,    F.DRY,       F.FORGET)
        case StepKind.WAIT_FOR:
            return Rules(F.KEEP,   F.RECHECK, F.RECHECK, F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.GUARD,   F.STOP,    F.REUSE,     F.FORGET)
        case StepKind.WAIT_FOR_JOB:
            return Rules(F.KEEP,   F.FORGET,  F.FORGET,  F.KEEP,      F.KEEP, F.KEEP,
                         F.FORGET, F.KEEP,    F.STOP,    F.REUSE,     F.FORGET)
        case _:
            assert_never(kind)
# fmt: on


RULES: dict[str, Rules] = {kind: _rules_of(kind) for kind in StepKind}


def fate_of(kind: str, action: Action) -> Fate:
    fate: Fate = getattr(RULES[kind], action)
    return fate


def kinds_with(action: Action, *fates: Fate) -> tuple[StepKind, ...]:
    return tuple(kind for kind in StepKind if fate_of(kind, action) in fates)


# The kinds that change the world outside their job, which are those that `retract` answers for.
ACTION_KINDS = kinds_with(Action.RETRACT, Fate.UNDO, Fate.NAME)


def as_sql(kinds: tuple[StepKind, ...]) -> str:
    """A list for `kind IN`. PostgreSQL takes no empty one."""
    return "(" + ", ".join(f"'{kind}'" for kind in kinds or [""]) + ")"
