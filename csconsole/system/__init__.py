"""What the machine provides: event loops, child processes, locks and optional installs."""
