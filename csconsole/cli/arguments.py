"""Options that several commands share, and the reading of what was typed into them."""

import json
from collections.abc import Collection
from typing import Annotated, Any, NoReturn

import typer

from csconsole.errors import BadInput, nearest
from csconsole.text import one_line

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
JobId = Annotated[int, typer.Argument(metavar="ID", help="A job's id, as `jobs` lists it.")]
JobIds = Annotated[list[int], typer.Argument(metavar="ID...", help="All of them change, or none.")]
OnlySite = Annotated[str | None, typer.Option("--site", metavar="SITE", help="Only this site.")]
OnlyPipeline = Annotated[str | None, typer.Option(metavar="NAME", help="Only this pipeline.")]


def is_main(context: typer.Context) -> bool:
    """Whether this process is the command, and not a program that calls it."""
    return context.obj is True


def parse_json(text: str, flag: str) -> Any:
    """JSON and nothing looser: no NaN, and no key given twice."""

    def no_constant(name: str) -> NoReturn:
        raise ValueError(f"{name} is not a JSON number")

    def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise ValueError(f'the key "{one_line(key, 40)}" is given twice')
            found[key] = value
        return found

    try:
        return json.loads(text, parse_constant=no_constant, object_pairs_hook=no_repeats)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = one_line(str(error), 120)
    raise BadInput(
        f"{flag} is not valid JSON: {problem}.\n"
        f"""Put single quotes around it and double quotes inside: {flag} '{{"name": "value"}}'"""
    )


def one_of(known: Collection[str], given: str | None, what: str) -> str | None:
    """The known word that was meant, in any letter case."""
    if given is None:
        return None
    if (word := given.strip().lower().replace("-", "_")) not in known:
        raise BadInput(f'There is no {what} "{one_line(given, 40)}". {nearest(word, known)}')
    return word


def not_both(**flags: object) -> None:
    """`not_both(json=as_json, csv=as_csv)`"""
    given = [f"--{name}" for name, value in flags.items() if value not in (None, False)]
    if len(given) > 1:
        raise BadInput(f"Give {' or '.join(given)}, not both.".replace("_", "-"))


def parse_columns(pairs: list[str]) -> dict[str, str]:
    """The header that each --column gives to an input or to a result's field."""
    mapped: dict[str, str] = {}
    for pair in pairs:
        name, _, header = (part.strip() for part in pair.partition("="))
        if not (name and header):
            raise BadInput(f"""Write --column "{one_line(pair, 40)}" as 'title=Product Name'.""")
        if mapped.setdefault(name, header) != header:
            raise BadInput(f'--column gives "{one_line(name, 40)}" twice.')
    return mapped
