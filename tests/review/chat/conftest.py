import pytest

from tests.support.chats import KINDS, SteppedChat


@pytest.fixture(params=KINDS)
def chat(request, site):
    stepped = SteppedChat(request.param, site)
    yield stepped
    stepped.close()


@pytest.fixture
def sayso(chat):
    return chat.sayso


@pytest.fixture
def health_problems(sayso):
    def of_the_bots():
        found = sayso.app.state.server.health_problems()
        return [each for each in found if each.name.startswith("chat")]

    return of_the_bots
