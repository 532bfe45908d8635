"""A phone with no JavaScript, as far as HTTP goes: it reads a page, and sends one of its forms."""

import re
import socket
from contextlib import contextmanager
from urllib.parse import urljoin

import httpx2
import lxml.html

from csconsole.web.listener import Listener

TOKEN = "9b1d4e7a2c5f80316d9e"
OUR_WORDS = re.compile(r"quarantin|\bsteps?\b|\bjobs?\b|pipeline|releas|verdict|csconsole", re.I)


def http_table():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    return {"listen": address, "token": TOKEN, "public_url": f"http://{address}"}


def link_in(message):
    (link,) = re.findall(r"https?://\S+", message)
    return link


@contextmanager
def serving(sandbox):
    listener = Listener(sandbox.workspace)
    listener.follow_config()
    try:
        yield
    finally:
        listener.stop()


class Phone(httpx2.Client):
    def __init__(self):
        super().__init__(follow_redirects=True, verify=False, timeout=60)

    def open(self, address):
        return Screen(self, self.get(address))


class Screen:
    def __init__(self, phone, response):
        self._phone, self.response, self.status = phone, response, response.status_code
        self.tree = lxml.html.fromstring(response.text)
        self.text = " ".join(self.tree.body.text_content().split())
        self.buttons = [button.text_content() for button in self.tree.iter("button")]

    def follow(self, label):
        (link,) = (each for each in self.tree.iter("a") if each.text_content() == label)
        return self._phone.open(urljoin(str(self.response.url), link.get("href")))

    def form(self, label, **typed):
        """The address and the fields that this button would send."""
        button = next(each for each in self.tree.iter("button") if each.text_content() == label)
        form = next(button.iterancestors("form"))
        fields = {each.name: _as_sent(each) for each in form.inputs if each.name}
        typed = {name if name in fields else f"field-{name}": text for name, text in typed.items()}
        fields |= typed | {button.get("name"): button.get("value")}
        return urljoin(str(self.response.url), form.action), fields

    def tap(self, label, **typed):
        address, fields = self.form(label, **typed)
        return Screen(self._phone, self._phone.post(address, data=fields))


def _as_sent(field):
    value = field.value or ""
    return value.removeprefix("\n").replace("\n", "\r\n") if field.tag == "textarea" else value
