"""The pages as people use them: in Chromium, or over plain HTTP as a browser without the script would."""

import contextlib
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from api.changes import COOKIE
from tests.support import programs
from tests.support.crew import Browser, Client

_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
_OFFLINE = ["--disable-background-networking", "--disable-component-update"]
_REFUSED = re.compile(r"Failed to load resource: the server responded with a status of 4")


@contextlib.contextmanager
def launched():
    """While it is open, this thread cannot call `asyncio.run`. Use `server.wait`."""
    path = programs.need("chromium", "chromium-browser", "google-chrome", why="to test the web pages")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET + _OFFLINE)


class Tabs:
    """Opens tabs, each with cookies of its own, and gathers their console and policy errors in `errors`."""

    def __init__(self, chromium, server):
        self.chromium, self.server, self.errors = chromium, server, []

    def __call__(self, person=None, path="/", **options):
        """`options` are Playwright's for a context, such as `java_script_enabled`."""
        context = self.chromium.new_context(base_url=self.server.url, **options)
        context.set_default_timeout(10_000)
        context.on("console", self._logged)
        context.on("weberror", lambda error: self.errors.append(str(error.error)))
        if person:
            context.add_cookies([{"name": COOKIE, "value": Browser(person).token, "url": self.server.url}])
        page = context.new_page()
        page.goto(path)
        return page

    def _logged(self, message):
        # Chromium logs every refusal's status as an error.
        if message.type == "error" and not _REFUSED.match(message.text):
            self.errors.append(message.text)


@dataclass
class Form:
    action: str
    fields: list = field(default_factory=list)  # what a browser would send if nothing were touched
    typed: list = field(default_factory=list)  # the names of the fields that can be typed in


class Html(HTMLParser):
    """A response, with its `tags` as (name, attributes), its `text` and its `forms` by id."""

    def __init__(self, response):
        super().__init__()
        self.status, self.headers, self.source = response.status, response.headers, response.body.decode()
        self.tags, self.text, self.forms = [], "", {}
        self.feed(self.source)

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        self.tags.append((tag, given))
        if tag == "form":
            self._form = self.forms[given.get("id")] = Form(given["action"])
        elif tag == "select":
            self._form.fields.append([given["name"], None])
        elif tag == "option" and self.forms and (last := self._form.fields[-1:]):
            if last[0][1] is None or "selected" in given:
                last[0][1] = given.get("value", "")
        elif tag in ("input", "textarea") and (given.get("type") != "checkbox" or "checked" in given):
            self._form.fields.append([given["name"], given.get("value", "")])
            if given.get("type") not in ("hidden", "checkbox"):
                self._form.typed.append(given["name"])


class Visitor:
    """Keeps cookies, and follows no redirect."""

    def __init__(self, server, person=None):
        self.client, self.cookies = Client(server, None), {COOKIE: Browser(person).token} if person else {}

    def request(self, method, path, body=None, headers=None):
        usual = {"Accept": "text/html", "Cookie": "; ".join(map("=".join, self.cookies.items()))}
        response = self.client.request(method, path, body, usual | (headers or {}))
        for header in response.headers.get_all("set-cookie", []):
            self.cookies |= {name: morsel.value for name, morsel in SimpleCookie(header).items()}
        return Html(response)

    def get(self, path):
        return self.request("GET", path)

    def submit(self, form, headers=None, **changes):
        fields = [tuple(each) for each in form.fields if each[0] not in changes] + list(changes.items())
        return self.request("POST", form.action, urlencode(fields, doseq=True), headers)
