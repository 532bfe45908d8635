"""The built-in checks, under their public name."""

from csconsole.judge.checks import *  # noqa: F403
from csconsole.judge.checks import __all__ as __all__
