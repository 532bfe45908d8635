"""The simulated provider: a loopback server that speaks both APIs to their real SDKs."""

from csconsole.demo.simulator.answers import default_answer
from csconsole.demo.simulator.exchange import Answer, Asked, Entry
from csconsole.demo.simulator.faults import Fault
from csconsole.demo.simulator.simulator import Simulator

__all__ = ["Answer", "Asked", "Entry", "Fault", "Simulator", "default_answer"]
