import lxml.html
import pytest

from tests.support.browser import Browser
from tests.support.shop import open_shop


class Owner(Browser):
    def send(self, page, button, inputs=None, *, within=""):
        """Press a button on a page or at a path, with these inputs typed over its form's."""
        page = self.client.get(page) if isinstance(page, str) else page
        buttons = lxml.html.fromstring(page.text).xpath(f"//main{within}//button")
        pressed = next(each for each in buttons if each.text_content().strip().startswith(button))
        form = next(pressed.iterancestors("form"))
        values = {name: value.removeprefix("\n") for name, value in form.form_values()}
        if name := pressed.get("name"):
            values[name] = pressed.get("value", "")
        return self.client.post(form.action, data=values | (inputs or {}))


@pytest.fixture
def site(site):
    return open_shop(site)


@pytest.fixture
def owner(sayso):
    return Owner(sayso)
