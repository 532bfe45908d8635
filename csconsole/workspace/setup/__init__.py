"""From an empty folder to a service: `init`, `check` and `systemd`."""
