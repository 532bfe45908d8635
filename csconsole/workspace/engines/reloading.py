"""`reload`: the command that asks for it and waits, and the engine's test of the code on disk."""

import json
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from csconsole.config import Config
from csconsole.engine.pipelines.code_version import CodeVersion
from csconsole.errors import BadInput, Refused
from csconsole.store import notes, processes, reloads
from csconsole.store.sql import Row
from csconsole.store.sqlite.engine_lock import LockHolder
from csconsole.store.watch import history
from csconsole.system.child_process import NoAnswer, Parent, call_in_child
from csconsole.system.process_tree import is_alive
from csconsole.values.states import ProcessState
from csconsole.workspace.engines.hosting import Hosting
from csconsole.workspace.resources import Resources

POLL_SECONDS = 0.05
NOT_BACK = "The engine has stopped, and no new one has started. Run `csconsole check`."
_ADVICE = "Look at what the pipelines do when they are imported: `csconsole check`."


def reload(resources: Resources, on_waiting: Callable[[int], None] = lambda jobs: None) -> str:
    """Returns the new code version. `on_waiting` gets the number of jobs whose steps hold it up."""
    resources.require_writable()
    holder = resources.lock.holder()
    if holder is None:
        resources.pipelines  # noqa: B018
        raise Refused(
            "The code loads, but no engine is running. Start `csconsole` or `csconsole --daemon`."
        )
    if holder.frozen:
        raise Refused(f"The engine ({holder.where}) is frozen. {holder.how_to_wake}")
    if holder.member:
        from csconsole.cluster.machines import reload_all

        return reload_all(resources.store, resources.config.engine.lease_seconds, on_waiting)
    old = resources.store.peek(processes.last_engine)
    if not old or old["pid"] != holder.pid:
        raise Refused("The engine is still starting. Try again in a moment.")
    if not holder.supervisor:
        raise Refused(f"The engine (pid {holder.pid}) cannot reload. Stop it and start it again.")
    request = resources.write(reloads.ask, time.time(), old["id"])
    new = _next_engine(resources, old, holder, request, on_waiting)
    return CodeVersion(json.loads(new["code"])).current(resources.config)


def _next_engine(
    resources: Resources,
    old: Row,
    engine: LockHolder,
    request: int,
    on_waiting: Callable[[int], None],
) -> Row:
    store, held_at, said = resources.store, time.monotonic(), False
    while True:
        if error := store.peek(reloads.refusal_of, request):
            raise BadInput(f"{error}\nNothing was changed: the engine keeps the code that it has.")
        last, holder = store.peek(processes.last_engine) or old, resources.lock.holder()
        if last["id"] != old["id"]:
            return last
        if holder:
            held_at = time.monotonic()
        # A standby may take over from a supervisor that has been stopped, but does so at once.
        is_supervised = engine.host or (engine.supervisor and is_alive(engine.supervisor))
        patience = reloads.LOADING_SECONDS if is_supervised else 2
        if time.monotonic() - held_at > patience:
            raise Refused(NOT_BACK)
        jobs = last["state"] == ProcessState.STOPPING and store.peek(
            history.jobs_owned_by, old["id"]
        )
        if jobs and not said:
            on_waiting(jobs)
            said = True
        time.sleep(POLL_SECONDS)


class CodeTest:
    """Loads the config and the code in a new process, as the next engine would.

    Make it before a .env or a pipeline has changed the environment or the working directory.
    """

    def __init__(self) -> None:
        self._environment: Mapping[str, str] = dict(os.environ)
        self._folder = Path(os.path.realpath("."))

    def error(self, config: Config) -> str | None:
        """What would keep a new engine from starting. `config` is the one in force."""
        try:
            call_in_child(
                _load,
                config.path,
                config.database_path,
                environment=self._environment,
                folder=self._folder if self._folder.is_dir() else None,
                seconds=reloads.LOADING_SECONDS,
            )
        except NoAnswer as error:
            return f"The code did not load. {error}\n{_ADVICE}"
        except (BadInput, Refused) as error:
            return str(error)
        return None


def _load(parent: Parent, config: Path, database: Path) -> None:
    resources = Resources(config)
    if resources.config.database_path != database:
        raise BadInput("engine.database has changed. Stop csconsole and start it again.")
    Hosting(resources).prepare()
    resources.store.write(notes.require_config, resources.config)
