"""`python -m` this with a pid and a command: it runs the command, which dies with that parent."""

import os
import sys

from csconsole.system.process_tree import die_with_parent

if __name__ == "__main__":
    die_with_parent(int(sys.argv[1]))
    os.execv(sys.argv[2], sys.argv[2:])
