"""A signed-in browser without JavaScript."""

import html
import re

import lxml.html
from fastapi.testclient import TestClient


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


class Browser:
    def __init__(self, sayso, reviewer="owner"):
        self._sayso = sayso
        self.client = TestClient(sayso.app, headers={"Accept": "text/html"})
        page = self.client.post(
            sayso.services.sign_in_link(reviewer).partition(str(sayso.site.port))[2]
        )
        self.csrf = re.search(r'name="csrf" value="(\w+)"', page.text)[1]

    def read(self, path):
        page = self.client.get(path)
        assert page.status_code == 200
        return words_of(page)

    def submit(self, path, headers=None, **fields):
        return self.client.post(path, data={"csrf": self.csrf} | fields, headers=headers)

    def press(self, path, **fields):
        """The page that it leads to, once the desk has had its moment."""
        data = {"csrf": self.csrf} | fields
        response = self.client.post(path, data=data, follow_redirects=False)
        assert response.status_code == 303, words_of(response)
        self._sayso.run_desk()
        return self.client.get(response.headers["location"])

    def tap(self, path, label):
        """Open a page, and press its first button that starts with this label."""
        buttons = lxml.html.fromstring(self.client.get(path).text).xpath("//main//button")
        button = next(each for each in buttons if each.text_content().strip().startswith(label))
        value = {button.get("name"): button.get("value")} if button.get("name") else {}
        return self.press(next(button.iterancestors("form")).action, **value)

    def fill_in(self, path, action, typed):
        """Open a page, type over the inputs whose labels start so, and send their whole form."""
        page = lxml.html.fromstring(self.client.get(path).text)
        (form,) = [each for each in page.forms if each.action.endswith(action)]
        # As a browser does: it drops a textarea's first line break, and sends the others as CRLF.
        values = {name: value.removeprefix("\n") for name, value in form.form_values()}
        for start, value in typed.items():
            values[input_of(form, start).name] = value
        sent = {name: value.replace("\n", "\r\n") for name, value in values.items()}
        return self.client.post(form.action, data=sent)


def input_of(element, label):
    """The first input whose label starts so."""
    found = (each for each in element.iter("label") if each.text_content().startswith(label))
    return next(found).xpath("input | select | textarea")[0]
