"""The form of a reply, filled in and sent as a browser without JavaScript does."""

import lxml.html

from tests.support.browser import words_of


class Form:
    """The form on a page whose address ends so. It stays as it was when the page was made."""

    def __init__(self, sayso, browser, page, action="/send"):
        self._sayso, self._browser = sayso, browser
        self.page = browser.client.get(page) if isinstance(page, str) else page
        forms = lxml.html.fromstring(self.page.text).forms
        found = [each for each in forms if each.action.endswith(action)]
        assert found, words_of(self.page)
        self.action, self.values = found[0].action, {}
        for name, value in found[0].form_values():
            # A browser drops a textarea's first line break, and sends the others as CRLF.
            sent = value.removeprefix("\n").replace("\n", "\r\n")
            self.values.setdefault(name, []).append(sent)

    def __getitem__(self, name):
        return self.values[name][0].replace("\r\n", "\n")

    def post(self, route="", *, files=(), after=1, **typed):
        """Submit it `after` so many seconds, and return the answer without following it."""
        self._sayso.clock.advance(seconds=after)
        return self._browser.client.post(
            self.action + route,
            data=self.values | typed,
            files=[("files", each) for each in files or [("", b"")]],
            follow_redirects=False,
        )

    def send(self, **typed):
        """Submit it, and require that the next item follows."""
        answer = self.post(**typed)
        assert answer.headers.get("location", "").startswith("/next"), words_of(answer)

    def refused(self, route="", **typed):
        """Submit it, and return the form that comes back in its place."""
        answer = self.post(route, **typed)
        assert not answer.is_redirect, answer.headers["location"]
        return Form(self._sayso, self._browser, answer)

    @property
    def words(self):
        return words_of(self.page)
