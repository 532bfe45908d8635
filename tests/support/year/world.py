"""All that is outside csconsole in the year: the blogs, the provider, the machine's memory."""

import json
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from csconsole.demo import author
from tests.support.measuring import proportional_mb, resident_mb
from tests.support.processes import with_descendants


class World:
    """The blogs take whatever they are sent, so an action that is repeated shows as two posts."""

    def __init__(self, site, simulator):
        self.url = site.url
        self.posts = []
        self.traps = {}  # by "call" or "send": what happens in the middle of the next one
        self._site = site
        self._urls = {}  # by key
        site.otherwise = self._serve
        simulator.respond = self._respond

    def _respond(self, asked):
        if asked.prompt != "ping":
            self._spring("call")
        return author.answer(asked)

    def _serve(self, request):
        self._site.requests.clear()
        asked = json.loads(request.body)
        if request.path == "/send":
            url = f"https://{asked['site']}.example/{len(self.posts)}"
            self.posts.append({"site": asked["site"], "title": asked["title"], "url": url})
            self.posts[-1]["at"] = time.time()
            answer = self._urls[asked["key"]] = url
            self._spring("send")
        elif request.path == "/find":
            answer = self._urls.get(asked["key"])
        else:
            answer = [post for post in self.posts if post["site"] == asked["site"]]
        request.reply(json.dumps(answer))

    def _spring(self, name):
        if trap := self.traps.pop(name, None):
            trap()


class MemoryLimit:
    """Does what Linux does to a group of processes over its limit, and needs no root for it."""

    def __init__(self, megabytes, root_pid):
        self.kills = 0
        self._megabytes, self._root_pid = megabytes, root_pid
        self._ended = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self):
        self._ended.set()

    def _watch(self):
        while not self._ended.wait(0.2):
            with suppress(OSError, IndexError):  # A process has just ended.
                pids = with_descendants(self._root_pid())
                # The first sum is quick, but counts a shared page once for each process.
                may_be_over = sum(map(resident_mb, pids)) > self._megabytes
                if may_be_over and proportional_mb(pids[0]) > self._megabytes:
                    os.kill(max(pids, key=_badness), signal.SIGKILL)
                    self.kills += 1
                    time.sleep(0.5)


def _badness(pid):
    return int(Path(f"/proc/{pid}/oom_score_adj").read_text()), resident_mb(pid)
