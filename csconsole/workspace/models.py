"""Each role's model: its price, its comparisons, and the swap."""

from csconsole.workspace.resources import Resources


class Models:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
