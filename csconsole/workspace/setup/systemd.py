"""A systemd unit that keeps this workspace's engine alive."""

import re
from collections.abc import Sequence
from pathlib import Path

from csconsole.config import Config
from csconsole.errors import BadInput

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp")
USER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,31}")

UNIT = """\
[Unit]
Description=csconsole in {folder}
Wants=network-online.target
After=network-online.target time-sync.target
# It takes several restarts to single out a job that kills the process.
StartLimitIntervalSec=0

[Service]
Type=notify
User={user}
WorkingDirectory={folder}
ExecStart={command}
SyslogIdentifier=csconsole
Restart=always
RestartSec=5
# The database has gone. A restart would run the schedules again on an empty one.
RestartPreventExitStatus=3
WatchdogSec=120
# When memory runs out and a step's child process is killed, the engine goes on.
OOMPolicy=continue
# Each worker is a thread, and the default may allow fewer than engine.workers.
TasksMax=infinity
# Only the engine gets SIGTERM, so that steps in flight have engine.grace_seconds to finish.
KillMode=mixed
# At a stop the daemon asks for more time, if it needs that.
TimeoutStopSec=40

# A core dump would hold the keys.
LimitCORE=0
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectSystem=full
ReadWritePaths={writable}
PrivateTmp={private_tmp}
# PrivateDevices and ProtectClock are left out, since either would hide the machine's GPUs.
ProtectControlGroups=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes

[Install]
WantedBy=multi-user.target
"""


def unit_for(config: Config, python: Path, user: str, queues: Sequence[str] = ()) -> str:
    if queues and not config.cluster:
        raise BadInput("--queue is for a cluster, and the config has no [cluster] table.")
    if any(not queue.isprintable() or re.search(r"""["'\\]""", queue) for queue in queues):
        raise BadInput(
            "A unit cannot name a queue with a quote, a backslash or a control character."
        )
    flags = "".join(f" {_argument(f'--queue={queue}')}" for queue in queues)
    if user in ("root", "0") or not USER_NAME.fullmatch(user):
        raise BadInput("--user takes the name of a user other than root.")
    folder, data = config.folder.resolve(), config.database_path.parent.resolve()
    file = folder / config.path.name
    for path in (file, data, python):
        if not str(path).isprintable() or re.search(r"""["'\\]| (/|$)""", str(path)):
            raise BadInput(
                f"A unit cannot name {path}: it has a quote, a backslash, a control character or "
                "a name that ends in a space. Rename it."
            )
    # The dash lets the service start before the database's folder exists.
    writable = [str(folder)] if data.is_relative_to(folder) else [str(folder), f"-{data}"]
    hidden = any(
        path.is_relative_to(temporary)
        for path in (folder, data, python)
        for temporary in TEMPORARY_FOLDERS
    )
    return UNIT.format(
        folder=str(folder).replace("%", "%%"),
        user=user,
        command=f"{_quoted(python)} -P -m csconsole -c {_argument(file)} --daemon{flags}",
        writable=" ".join(map(_quoted, writable)),
        private_tmp="no" if hidden else "yes",
    )


def _quoted(path: Path | str) -> str:
    return f'"{path}"'.replace("%", "%%")


def _argument(text: Path | str) -> str:
    """In an argument, and only there, $ starts a variable."""
    return _quoted(text).replace("$", "$$")
