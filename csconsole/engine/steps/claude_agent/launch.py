"""How the SDK is started: its options, its environment and its folders."""

import os
import shlex
import shutil
import tempfile
from collections import deque
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions

from csconsole.engine.execution.journal import Gateway
from csconsole.errors import BadInput
from csconsole.llm.messages import DEFAULT_MAX_TOKENS
from csconsole.system.guard import Terms, guarded

READING_TOOLS = ("Read", "Glob", "Grep")
STDERR_LINES_KEPT = 20
LARGEST_MESSAGE_BYTES = 32 * 2**20  # The SDK's own limit is passed by one image that is read.

# The step decides these, so a value from the user would be ignored or would undo a guarantee.
_OUR_OPTIONS = {
    "model": "The role names the model.",
    "fallback_model": "Give the role a fallback in config.toml.",
    "max_turns": "Pass it to job.claude_agent.",
    "user": "The agent runs as the engine's user.",
    **dict.fromkeys(
        ("resume", "continue_conversation", "session_id", "fork_session", "session_store"),
        "The step keeps the conversation, and resumes it.",
    ),
}
_ROUTING_VARIABLES = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH", "CLAUDE_CONFIG_DIR")
_MODEL_VARIABLES = (
    *("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"),
    *(f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in ("HAIKU", "SONNET", "OPUS")),
)
_SET_BY_THE_SDK = (
    *("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_AGENT_SDK_VERSION", "CLAUDE_CODE_SDK_READS_SESSION_STATE"),
    *("CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING", "PWD"),
)
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ")


def usable_options(options: object, path: str) -> ClaudeAgentOptions:
    options = ClaudeAgentOptions() if options is None else options
    if not isinstance(options, ClaudeAgentOptions):
        raise BadInput(f'Step "{path}": options should be a ClaudeAgentOptions.')
    for name, advice in _OUR_OPTIONS.items():
        if getattr(options, name):
            raise BadInput(f'Step "{path}": leave out options.{name}. {advice}')
    if options.cwd and not Path(options.cwd).is_dir():
        raise BadInput(f'Step "{path}": options.cwd names no folder: {options.cwd}')
    secrets = Path.cwd() / ".env"  # Steps run in the workspace's folder.
    if options.cwd and secrets.exists() and secrets.is_relative_to(Path(options.cwd).resolve()):
        raise BadInput(
            f'Step "{path}": options.cwd would let the agent read the keys in {secrets}. '
            "Name a folder that holds only what it needs."
        )
    for name in options.env:
        if name.startswith(_ROUTING_VARIABLES):
            raise BadInput(
                f'Step "{path}": leave {name} out of options.env. The step sets up the SDK '
                "so that every call goes through the gateway."
            )
    return options


class Launch:
    """One start of the SDK's program, with an empty home. `end` kills all that it has started."""

    def __init__(self, folder: Path, options: ClaudeAgentOptions) -> None:
        """`folder` is the step's own. Its `work` is kept from one launch to the next."""
        self.stderr: deque[str] = deque(maxlen=STDERR_LINES_KEPT)
        self._options = options
        self._work = folder / "work"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._work.mkdir(exist_ok=True)
        for left in folder.glob("home-*"):
            shutil.rmtree(left, ignore_errors=True)
        self._home = Path(tempfile.mkdtemp(prefix="home-", dir=folder))
        self._script = self._home / "claude"

    def options(self, gateway: Gateway, seconds: float, **ours: Any) -> ClaudeAgentOptions:
        given = self._options
        variables = self._variables(gateway, seconds)
        program = given.cli_path or _bundled_program()
        # The SDK would hand its program the engine's whole environment, and the program starts
        # commands in sessions of their own.
        terms = Terms(
            kills_strays=True,
            variables=[*variables, *_SET_BY_THE_SDK],
            lease=str(self._script),
            scratch=variables["CLAUDE_CONFIG_DIR"],  # It has a copy of the conversation.
        )
        command = shlex.join(guarded([str(program)], terms))
        self._script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        self._script.chmod(0o700)
        # On a resume this has the program wait for the hooks and tools that live in our process.
        # The SDK passes it only to a program that it has found by itself.
        waits = {"await-initialize": None} if ours["resume"] and not given.cli_path else {}
        return replace(
            given,
            cli_path=self._script,
            cwd=Path(given.cwd or self._work).absolute(),
            env=variables,
            extra_args=given.extra_args | waits,
            max_buffer_size=given.max_buffer_size or LARGEST_MESSAGE_BYTES,
            model=gateway.model,
            permission_mode=given.permission_mode or "default",
            session_store_flush="eager",
            setting_sources=given.setting_sources or [],
            stderr=self._note_stderr,
            tools=_default_tools(given) if given.tools is None else given.tools,
            verbatim_prompts=True,  # Otherwise "@path" in a prompt would send that file.
            **ours,
        )

    def kill(self) -> None:
        self._script.unlink(missing_ok=True)

    def end(self) -> None:
        self.kill()
        shutil.rmtree(self._home, ignore_errors=True)

    def _variables(self, gateway: Gateway, seconds: float) -> dict[str, str]:
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "HOME": str(self._home),
            "CLAUDE_CODE_TMPDIR": str(self._home),
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(DEFAULT_MAX_TOKENS),
            "CLAUDE_CODE_MAX_RETRIES": "0",  # The gateway retries, and waits inside the request.
            "API_TIMEOUT_MS": str(min(int(seconds * 1000), 2**31 - 1)),
            **self._options.env,
            "CLAUDE_CONFIG_DIR": str(self._home / ".claude"),
            "ANTHROPIC_BASE_URL": gateway.base_url,
            "ANTHROPIC_API_KEY": gateway.api_key,
            # No settings file can then send the calls elsewhere.
            "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
            **dict.fromkeys(_MODEL_VARIABLES, gateway.model),
        }

    def _note_stderr(self, line: str) -> None:
        self.stderr.append(line)
        if self._options.stderr:
            self._options.stderr(line)


def _default_tools(options: ClaudeAgentOptions) -> list[str]:
    """Those that only read, and those that the other options ask for by name."""
    allowed = (rule.partition("(")[0] for rule in options.allowed_tools)
    tools = [*READING_TOOLS, *(name for name in allowed if not name.startswith("mcp__"))]
    if options.agents:
        tools.append("Agent")
    if options.skills:
        tools.append("Skill")
    return list(dict.fromkeys(tools))


def _bundled_program() -> Path:
    """The SDK does not say where its program is, but its list of installed files does."""
    for file in metadata.files("claude-agent-sdk") or ():
        if file.name == "claude":
            return Path(file.locate())
    raise BadInput(
        "This build of the Agent SDK has no program of its own. "
        "Install Claude Code, and name it in options.cli_path."
    )
