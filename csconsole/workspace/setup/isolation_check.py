"""The part of `check` that tries whether the isolated pipelines can have their processes."""

from collections.abc import Iterator
from contextlib import closing

from csconsole.engine.runners.process.template import Template
from csconsole.engine.runners.process.usage import ProcessUsage
from csconsole.engine.runners.runner import CannotIsolate
from csconsole.errors import BadInput
from csconsole.workspace.resources import Resources


def check_isolation(resources: Resources) -> Iterator[tuple[bool, str]]:
    """Sentences, each with whether it is a warning. Raises BadInput if no run could start."""
    with closing(Template(resources.live_config, resources.pipelines)) as template:
        try:
            imports_mb = ProcessUsage(template.start()).resident_mb()
        except CannotIsolate as error:
            cause = str(error).partition("\n")[0]
            raise BadInput(
                f"Isolated runs need a second process to import the pipelines. {cause}"
            ) from None
    if not template.loads_before_fork:
        yield True, "A module starts a thread at import, so each isolated run imports it afresh."
    for name in sorted(resources.config.isolated_pipelines):
        limit = resources.config.pipelines[name].memory_mb
        if limit and limit < imports_mb:
            said = f"{name} may take {limit:,} MB, but the imports alone take {imports_mb:,.0f}."
            yield True, f"{said} Raise its memory_mb."
        else:
            within = f", of at most {limit:,} MB" if limit else ""
            yield False, f"Each run of {name} gets a process of its own{within}."
