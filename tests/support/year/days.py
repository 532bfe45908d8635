"""What happens on each day of the year, and what the one person does about it."""

import json
import os
import signal
import textwrap
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import date, datetime, timedelta
from datetime import time as time_of_day

from csconsole.demo.simulator import Fault
from tests.support.measuring import query, resident_mb
from tests.support.processes import engine_pid
from tests.support.workspaces import PRELUDE
from tests.support.year import fast_clock
from tests.support.year.desk import NEW_MODEL, OLD_MODEL, ZONE
from tests.support.year.fast_clock import LIMIT, REACHED

SUNDAY, WEDNESDAY = 6, 2
KILLS = ("engine in a call", "engine in an act", "daemon in a call", "daemon in an act", "freeze")
OUTAGES = (Fault.overloaded(), Fault(503), Fault.drop(), None)  # None: nothing listens
BAD_PAGES = {2: "a loop", 0: "a runaway match"}  # by the month, modulo 4
FULL_DISK = date(2027, 6, 15)
RETIREMENT = date(2027, 9, 14)
PATIENCE_SECONDS = 600
RESTART_SECONDS = 5  # as in the systemd unit


def at(day, hour, minute=0):
    return datetime.combine(day, time_of_day(hour, minute), ZONE).timestamp()


class Days:
    def __init__(self, desk, simulator, world, webhook, outside, is_calm):
        """In a calm year nothing ends the engine, so a slow leak of its own would show."""
        self.is_calm = is_calm
        self.desk, self.simulator, self.world, self.webhook = desk, simulator, world, webhook
        self.outside = outside
        self.daemon = None
        self.faults = Counter()
        self.news = []
        self.releases = []  # when each was in force
        self.disk_was_full = (0, 0)
        self.visits = []  # the day, the reason, and whether an alert had told of it
        self.memory = []  # each evening: the day, the engine's pid, its MB, the supervisor's MB
        self._alerts_read = 0
        self._set("news", [])

    def start(self):
        core = {max(os.sched_getaffinity(0))}
        self.daemon = self.desk.spawn("--daemon", preexec_fn=lambda: os.sched_setaffinity(0, core))

    def live(self, day):
        week, is_rough = day.isocalendar().week, not self.is_calm
        self.desk.renew_sources(day)
        bad_image = is_rough and day.day == 10
        bad_page = is_rough and day.day == 20 and BAD_PAGES.get(day.month % 4)
        self._set("segfaults", bad_image)
        self._set("spins", bad_page)
        self.faults["bad inputs"] += bad_image + bool(bad_page)
        if day == RETIREMENT - timedelta(60):
            self.simulator.retires_at[OLD_MODEL] = datetime.fromtimestamp(at(RETIREMENT, 0), ZONE)
        if day == RETIREMENT:
            self.simulator.gone_models.add(OLD_MODEL)
            self.faults["retirements"] += 1
        if day == FULL_DISK:
            self._fill_the_disk(day)
        elif day.weekday() == SUNDAY and is_rough:
            self._kill(day, KILLS[week % len(KILLS)])
        elif day.weekday() == WEDNESDAY:
            self._outage(day, OUTAGES[week % len(OUTAGES)])
        if day.day == 3 and is_rough:
            self._deploy(day)
        self.pass_until(at(day, 8))
        self.look_in(day)
        # Once a quarter, there is more news than the site's cap pays for in a day.
        self._break_news(day, 150 if (day.day, day.month % 3) == (5, 2) else 3)
        self.pass_until(at(day + timedelta(1), 0) - 60)
        pid = engine_pid(self.desk)
        self.memory.append((day, pid, resident_mb(pid), resident_mb(self.daemon.pid)))

    def pass_until(self, moment):
        clock, began = fast_clock.shared, fast_clock.real_monotonic()
        clock[LIMIT] = moment
        while clock[REACHED] != moment:
            time.sleep(0.05)
            if self.daemon.poll() is not None:
                assert self.daemon.returncode == -signal.SIGKILL, self.daemon.log()[-2000:]
                clock[fast_clock.SKIPPED] += RESTART_SECONDS
                self.start()
            stuck = fast_clock.real_monotonic() - began > PATIENCE_SECONDS
            assert not stuck, f"The clock stands still:\n{self.daemon.log()[-2000:]}"

    def look_in(self, day):
        """The person mends what cannot mend itself, in the way that the manual says."""
        alerts, actions = self.webhook.alerts[self._alerts_read :], self.desk.workspace.actions
        self._alerts_read += len(alerts)

        def visit(reason):
            self.visits.append((day, reason, bool(alerts)))

        status = self.desk.status()
        for job in (*self.desk.jobs(status="failed"), *self.desk.jobs(status="quarantined")):
            visit(f"a job of {job.pipeline} {job.status} ({job.reason})")
            if job.pipeline in ("spins", "segfaults"):
                actions.cancel([job.seen])
            else:
                (actions.retry if job.status == "failed" else actions.release)([job.seen])
        for pause in status.pauses:
            visit(f"{pause.site} tripped ({pause.cause})")
            actions.resume(pause.site)
        for alarm in (each for each in status.conditions if each.alarm):
            visit(f"an alarm ({alarm.name})")
            if OLD_MODEL in alarm.name:  # The person has put off the warning until now.
                self._command(0, "swap", "writer", NEW_MODEL, "--force")
        if any("memory runs out" in alert for alert in alerts) and self._is_a_leak(day):
            visit("the engine ran out of memory")
            self.isolate_the_leak()

    def isolate_the_leak(self):
        with self.desk.config_path.open("a") as config:
            config.write("\n[pipelines.leaks]\nmemory_mb = 256\n")

    def _is_a_leak(self, day):
        """The weekly kills read the same, but come on a Sunday night."""
        is_mended = "[pipelines.leaks]" in self.desk.config_path.read_text()
        return day.weekday() != SUNDAY and not is_mended

    def _kill(self, day, how):
        def strike():
            pid = self.daemon.pid if "daemon" in how else engine_pid(self.desk)
            os.kill(pid, signal.SIGSTOP if how == "freeze" else signal.SIGKILL)
            self.faults["kills and freezes"] += 1

        self.world.traps["send" if "act" in how else "call"] = strike
        self.pass_until(at(day, 1, 30))

    def _outage(self, day, fault):
        self.pass_until(at(day, 0, 30))
        self.simulator.outage = fault
        if not fault:
            self.simulator.stop()
        self.pass_until(at(day, 3, 15))
        self.simulator.outage = None
        self.simulator.start()
        self.faults["outages"] += 1

    def _fill_the_disk(self, day):
        """From the middle of an act until the morning."""
        filler = self.desk.folder / "filler"

        def fill():
            with filler.open("wb", buffering=0) as file, suppress(OSError):
                room = os.statvfs(filler)
                os.posix_fallocate(file.fileno(), 0, room.f_bavail * room.f_frsize)
            self.disk_was_full = (time.time(), at(day, 7, 31))
            self.faults["full disks"] += 1

        self.world.traps["send"] = fill
        self.pass_until(at(day, 7, 31))
        told = self.webhook.alerts[self._alerts_read :]
        self.visits.append((day, "the disk was full", any("full" in alert for alert in told)))
        filler.unlink()
        time.sleep(1)

    def _deploy(self, day):
        """While a model call is in flight. Each quarter the first try is broken."""
        release, file = len(self.releases) + 1, self.desk.folder / "pipelines.py"
        code = PRELUDE + textwrap.dedent(self.desk.code(release))
        self.pass_until(at(day, 3, 59))
        if day.month % 3 == 0:
            file.write_text(f"{code}\nimport no_such_library\n")
            self._command(2, "reload")
        file.write_text(code)
        in_call, is_stopping = threading.Event(), "SELECT 1 FROM processes WHERE state = 'stopping'"

        def hold_the_call():
            in_call.set()
            while not query(self.desk, is_stopping):
                time.sleep(0.05)

        self.world.traps["call"] = hold_the_call
        fast_clock.shared[LIMIT] = at(day, 4) + 1
        assert in_call.wait(PATIENCE_SECONDS), self.daemon.log()[-2000:]
        self._command(0, "reload")
        self.releases.append(time.time())
        self.faults["deploys"] += 1

    def _break_news(self, day, items):
        """They are in the feed for half an hour."""
        fresh = [f"item {number} of {day}" for number in range(items)]
        self.news += fresh
        self._set("news", fresh)
        self.pass_until(at(day, 8, 31))
        self._set("news", [])

    def _set(self, name, value):
        (new := self.outside / "new").write_text(json.dumps(value))
        new.replace(self.outside / f"{name}.json")

    def _command(self, code, *arguments):
        done = self.desk.cli(*arguments)
        assert done.returncode == code, done
