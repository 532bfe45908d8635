"""Test your own pipelines: the real engine, scripted replies, no key, no network, no waiting."""

from csconsole.testing.crashes import crash_test
from csconsole.testing.rehearsal import Rehearsal, rehearse
from csconsole.testing.script import Request, tool_call

__all__ = ["Rehearsal", "Request", "crash_test", "rehearse", "tool_call"]
