"""Runs git against one remote: with no prompt, a time limit, and no credentials in any message."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from csconsole.errors import PermanentError, TransientError
from csconsole.text import add_private, add_secrets, one_line

TIMEOUT_SECONDS = 300
OLDEST_GIT = (2, 31)  # An older one takes no config from the environment.

_LOGIN = re.compile(r"(?<=://)[^\s'\"]*@")
_HTTP_LOGIN = re.compile(r"(https?)://([^/:]*)(?::([^/]*))?@([^/@]+)(/.*)?")
_NEEDS_A_PERSON = re.compile(
    r"authentication failed|permission denied|permission to|could not read (user|pass)"
    r"|not found|not appear to be a git repo|host key verification|error: 40[134]|read.only"
    r"|access denied|dubious ownership|not allowed",
    re.IGNORECASE,
)
# Set by a hook or a script that started us, these would point git at a person's own checkout.
_ANOTHER_REPOSITORY = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|QUARANTINE_PATH|\w*OBJECT_DIR\w+|TRACE.*)"
)
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_DEFAULT_REF_FORMAT": "files",
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsync": "committed",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "push.gpgSign": "false",
    "log.showSignature": "false",
}
# git gives its helper program the remote's URL as an argument, where `ps` would show a login.
_CREDENTIAL_HELPER = (
    """!f() { printf 'username=%s\\npassword=%s\\n' "$SITE_USER" "$SITE_PASSWORD"; }; f"""
)

Result = subprocess.CompletedProcess[bytes]


class Remote:
    """Commands know it as "site". Its URL is passed each time, and never written to disk."""

    def __init__(self, url: str, config_folder: Path) -> None:
        is_path = ":" not in url.partition("/")[0]
        self.path = config_folder / Path(url).expanduser() if is_path else None
        self._url = str(self.path or url)
        self.name = _LOGIN.sub("", self._url)
        self._config, self._login = _CONFIG | {"remote.site.url": self._url}, {}
        if parts := _HTTP_LOGIN.fullmatch(url):
            scheme, user, password, host, path = parts.groups("")
            origin = f"{scheme}://{host}"
            self.name = origin + path
            # A token is given as the password or, alone, as the user.
            secrets = [password or user, unquote(password or user)]
            add_secrets(secrets)
            add_private(secrets if password else [], shortest=2)
            self._login = {"SITE_USER": unquote(user), "SITE_PASSWORD": unquote(password)}
            self._config |= {
                "remote.site.url": self.name,
                f"credential.{origin}.username": unquote(user),
            }
            if password:
                self._config["credential.helper"] = ""  # The user's own might store it on disk.
            # With a user alone, the user's own helpers are asked for a password before this one.
            self._config[f"credential.{origin}.helper"] = _CREDENTIAL_HELPER

    def output(self, clone: Path, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
        """For a command that changes nothing on the remote."""
        result = self.run(clone, *arguments, stdin=stdin, **variables)
        if result.returncode == 0:
            return result.stdout
        self._require_recent_git(clone)
        problem = self.problem(result)
        if _NEEDS_A_PERSON.search(result.stderr.decode(errors="replace")):
            raise PermanentError(
                f"{problem}\nCheck the site's publish.remote, and that git can push there unasked."
            )
        raise TransientError(problem)

    def run(self, clone: Path, *arguments: str, stdin: bytes = b"", **variables: str) -> Result:
        try:
            # In a session of its own git has no terminal to ask on, and a kill aimed at our
            # process group cannot leave a lock behind in a remote on this machine.
            process = subprocess.Popen(
                ["git", *arguments],
                env=self._environment(clone) | variables,
                cwd=clone,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise PermanentError(f"Cannot run git: {error.strerror}. Is it installed?") from None
        with process:
            try:
                stdout, stderr = process.communicate(stdin, TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                _stop(process)
                stdout, stderr = b"", f"no answer in {TIMEOUT_SECONDS:g} s".encode()
                return Result(arguments, 1, stdout, stderr)
        return Result(arguments, process.returncode, stdout, stderr)

    def problem(self, result: Result) -> str:
        said = result.stderr.decode(errors="replace").replace(self._url, self.name)
        lines = [line for line in said.splitlines() if not line.startswith("hint:")]
        reason = one_line(_LOGIN.sub("", " ".join(lines)))
        return f"git {result.args[0]} failed for {self.name}: {reason}"

    def _require_recent_git(self, clone: Path) -> None:
        said = self.run(clone, "version").stdout.decode(errors="replace")
        found = re.search(r"(\d+)\.(\d+)", said)
        if found and (int(found[1]), int(found[2])) < OLDEST_GIT:
            raise PermanentError(
                f"This machine has git {found[0]}, and publishing needs "
                f"{OLDEST_GIT[0]}.{OLDEST_GIT[1]} or later. Upgrade it, and retry."
            )

    def _environment(self, clone: Path) -> dict[str, str]:
        environment = {
            name: value
            for name, value in os.environ.items()
            if not _ANOTHER_REPOSITORY.fullmatch(name)
        }
        config = self._config
        first = int(environment.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(config.items(), first):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        environment |= {"GIT_CONFIG_COUNT": str(first + len(config)), "GIT_DIR": str(clone)}
        return environment | _ENVIRONMENT | self._login


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Ends git and its helpers, first in the way that lets them remove their locks."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, how)
            process.wait(2)
