"""What `check` finds out about Temporal, the machines, and what only one of them has."""

import time
from collections.abc import Callable, Iterator
from ipaddress import ip_address
from typing import Literal

from csconsole.config import Config
from csconsole.config.settings import DEFAULT_QUEUE
from csconsole.store import cluster
from csconsole.store.database import Store
from csconsole.system.extras import require_extra
from csconsole.text import count

_Said = tuple[Literal["ok", "warning", "failed"], str]


def check_cluster(config: Config, store: Store, code: Callable[[], str]) -> Iterator[_Said]:
    """`code` gives the version that is here, for which it loads the pipelines."""
    queues = {table.queue for table in config.pipelines.values()} - {DEFAULT_QUEUE}
    assert config.cluster
    require_extra("cluster", "temporalio", "[cluster]")
    from csconsole.cluster.temporal import trouble_with

    address, namespace = config.cluster.temporal, config.cluster.namespace
    if trouble := trouble_with(config):
        yield "failed", f"Temporal at {address} cannot be used: {trouble}"
    else:
        yield "ok", f'Temporal at {address} has the namespace "{namespace}".'
    if not (config.cluster.api_key or config.cluster.tls_ca_file or _is_private(address)):
        yield "warning", "The way to Temporal is not encrypted. Set cluster.tls_ca_file."
    if not config.engine.timezone:
        yield "warning", "Set engine.timezone, or each machine reads schedules and days in its own."
    yield from _machines(config, store, code, queues)
    yield from _folders(config)


def _machines(
    config: Config, store: Store, code: Callable[[], str], queues: set[str]
) -> Iterator[_Said]:
    now, lease_seconds = time.time(), config.engine.lease_seconds
    machines = store.peek(cluster.living)
    if not (machines := [each for each in machines if not each.is_silent(now, lease_seconds)]):
        return
    yield "ok", f"{count(len(machines), 'machine')} at work."
    for queue in sorted({DEFAULT_QUEUE, *queues}):
        if not any(queue in machine.queues for machine in machines):
            yield "warning", f'No machine serves "{queue}": csconsole --daemon --queue {queue}'
    own = code()
    if odd := [
        f"{each.where} has {each.code}" for each in machines if each.code not in (own, None)
    ]:
        yield "warning", f"The code here is {own}, but {', '.join(odd)}."


def _folders(config: Config) -> Iterator[_Said]:
    """Any machine may run any step of the studio."""
    for name, site in config.sites.items():
        if site.studio is None:
            continue
        sources = site.studio.get("sources") or []
        for source in [sources] if isinstance(sources, str) else sources:
            if "://" not in str(source):
                yield "warning", f"{name} reads {source} from disk, so every machine needs a copy."


def _is_private(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ip_address(host).is_private
    except ValueError:
        return host == "localhost"
