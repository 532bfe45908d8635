"""The simulated provider and the sample sites."""

from pathlib import Path

# Nobody reads the demo's ledger, and each entry holds a whole prompt.
LEDGER_ENTRIES = 1


def write_demo(folder: Path) -> Path:
    """Write a simulated workspace with jobs queued, and return the path of its config."""
    from csconsole.demo.sample_sites import write_sites

    return write_sites(folder)


def start_simulator() -> str:
    """Start a provider that plays the demo and answers any other pipeline too. Returns its URL."""
    from csconsole.demo.scenario import Scenario
    from csconsole.demo.simulator import Simulator

    return Simulator(Scenario(), ledger_limit=LEDGER_ENTRIES).start().url
