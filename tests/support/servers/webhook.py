"""Where a test's alerts go: a webhook on loopback, reached through Apprise."""

import json
from contextlib import contextmanager

from tests.support.servers.website import website
from tests.support.waiting import wait_for

TOKEN = "t0ps3cr3t-t0k3n"


class Webhook:
    """`alerts` holds the title and text of each message that it took."""

    def __init__(self, site):
        self.url = f"json://127.0.0.1:{site.port}/{TOKEN}"
        self.status = 200
        self.alerts = []
        self.refused = 0
        self.before_reply = lambda: None
        site.otherwise = self._receive

    def wait(self, alerts=1):
        """The last one, when there are so many."""
        wait_for(lambda: len(self.alerts) >= alerts, lambda: f"{alerts} alerts: {self.alerts}")
        return self.alerts[-1]

    def _receive(self, request):
        self.before_reply()
        sent, status = json.loads(request.body), self.status
        if status == 200:
            self.alerts.append(f"{sent['title']}\n{sent['message']}")
        else:
            self.refused += 1
        request.reply("{}", status)


@contextmanager
def webhook():
    with website() as site:
        yield Webhook(site)


def after_a_look(engine, *services):
    """Returns when each of these threads has done its task from start to end, in this order."""
    for name in services or ("alarms", "alerts"):
        (service,) = (each for each in engine.services if each.name == name)
        for _ in range(2):
            wait_for(
                lambda s=service, at=service.beat_at: s.beat_at != at, lambda s=service: s.failure
            )
