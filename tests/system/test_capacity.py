import subprocess
import sys

from csconsole.system.capacity import Bound


class Line:
    """Asks a Bound for turns by name. A name's first letter is its site."""

    def __init__(self, size):
        self.bound, self.turns = Bound(lambda: size), {}

    def ask(self, *names, amount=1):
        for name in names:
            self.turns[name] = self.bound.ask(name[0], amount, lambda: None)

    def after(self, *ended):
        """Those who hold a turn once these have given theirs back."""
        for name in ended:
            self.bound.give_back(self.turns[name])
        return " ".join(name for name, turn in self.turns.items() if turn.is_granted)


def test_the_site_that_holds_least_goes_before_a_backlog():
    line = Line(3)
    line.ask("a1", "a2", "a3", "a4", "a5", "b1", "b2", "b3")
    assert line.after() == "a1 a2 a3"
    assert line.after("a1") == "a2 a3 b1"
    assert line.after("a2", "a3") == "a4 b1 b2"


def test_sites_take_turns_at_a_bound_of_one():
    line = Line(1)
    line.ask("a1", "a2", "a3", "b1", "b2")
    order = [line.after()]
    while order[-1]:
        order.append(line.after(order[-1]))
    assert order == ["a1", "a2", "b1", "a3", "b2", ""]


def test_a_large_share_is_not_overtaken_and_one_over_the_bound_goes_alone():
    line = Line(4)
    line.ask("a1")
    line.ask("a2", amount=9)
    line.ask("a3")
    assert [line.after(), line.after("a1"), line.after("a2")] == ["a1", "a2", "a3"]


def test_one_that_gives_up_or_insists_leaves_the_line():
    line = Line(1)
    line.ask("a1", "a2", "a3", "a4")
    line.bound.insist(line.turns["a3"])
    assert line.after("a2", "a1", "a1") == "a3"
    assert (line.after("a3"), line.bound.is_short) == ("a4", False)


def test_the_bounds_follow_the_limits_of_the_process():
    program = """if True:
        from resource import RLIMIT_AS, RLIMIT_NOFILE, getrlimit, setrlimit
        from csconsole.system import capacity
        setrlimit(RLIMIT_NOFILE, (128, 512))
        setrlimit(RLIMIT_AS, (2**29, 2**29))
        capacity.prepare_process(workers=4)
        print(getrlimit(RLIMIT_NOFILE)[0], capacity.SOCKETS.size, capacity.most_workers())
        print(capacity.BYTES_IN_FLIGHT.size // 2**20)
    """
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["512", "224", "21", "64"]
