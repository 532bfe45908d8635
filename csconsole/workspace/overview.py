"""What the console's screens read."""

from csconsole.workspace.resources import Resources


class Overview:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
