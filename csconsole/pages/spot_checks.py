"""An output that a person is to mark as good or bad, and the list of marks."""

from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    DIM,
    GOOD,
    Cell,
    Column,
    Exact,
    Page,
    Para,
    Quote,
    section,
)
from csconsole.pages.wording import ago
from csconsole.workspace.spot_checks import Mark, Shown

COLUMNS = (
    Column("mark", 9),
    Column("job", 9, right=True),
    Column("site", 12, from_width=50),
    Column("pipeline", 16),
    Column("ago", 4, right=True, from_width=60),
    Column("step"),
)
EMPTY = "No output waits for a spot check. spot_check under [pipelines.NAME] sets the share."


def row(mark: Mark) -> tuple[Cell, ...]:
    states: dict[str | None, Cell] = {
        None: ("waiting", ATTENTION),
        "pass": ("good", GOOD),
        "fail": ("bad" if mark.lot is not None else "rejected", BAD),
    }
    return (
        *(states[mark.verdict], str(mark.job_id), mark.site, mark.pipeline),
        *((ago(mark.at), DIM), mark.path),
    )


def page(shown: Shown | None, output_last: bool = False) -> Page:
    """The output goes where the reader starts: at the top of a pane, or the end of a printout."""
    if shown is None:
        return [Para("Its text is no longer kept.", DIM)]
    output = section(
        f"The output of {shown.model}" if shown.model else "Its output", Exact(shown.output)
    )
    asked = [
        *section("What the model was asked", Quote(shown.prompt)),
        *(section("Its system prompt", Quote(shown.system)) if shown.system else []),
    ]
    return [*asked, *output] if output_last else [*output, *asked]
