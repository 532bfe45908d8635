"""Ready-made checks. A check is any callable that returns the reason to reject, or `None`."""

from csconsole.judge.checks.builtin import BuiltIn, Check
from csconsole.judge.rubric import rubric

__all__ = ["contains", "rubric", "words"]


def words(min: int | None = None, max: int | None = None, *, field: str | None = None) -> Check:
    def test(text: str) -> str | None:
        found = len(text.split())
        if min is not None and found < min:
            return f"The text has {found} words; write at least {min}."
        if max is not None and found > max:
            return f"The text has {found} words; write at most {max}."
        return None

    return BuiltIn(test, field)


def contains(text: str, *, field: str | None = None) -> Check:
    def test(output: str) -> str | None:
        return None if text.casefold() in output.casefold() else f'The text must contain "{text}".'

    return BuiltIn(test, field)
