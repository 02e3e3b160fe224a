"""Which lessons are used, on made-up readings in which each subject has a direction of its own."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from sayso.desk.classification import REQUEST_TYPES, Question
from sayso.desk.lessons import Use
from sayso.processes.agent.classifier.check_set import CheckSet
from sayso.processes.agent.classifier.verdict import Thresholds
from sayso.processes.agent.learning.knowledge import learn
from sayso.processes.agent.learning.memory import Example, Trace

THRESHOLDS = Thresholds(
    dict.fromkeys(REQUEST_TYPES, 0.8), dict.fromkeys(REQUEST_TYPES, 0.2), answered=0.9
)
WIDTH = 96


class Mails:
    """Makes mails as the model would read them."""

    def __init__(self):
        self._random = np.random.default_rng(0)
        self._directions = defaultdict(lambda: self._random.normal(size=WIDTH))
        kinds = [(each,) for each in REQUEST_TYPES] + [("status", "complaint")]
        ordinary = [(self.plain(*kind), kind) for kind in kinds for _ in range(14)]
        self.check_set = CheckSet(
            np.stack([vector for (_, vector, _), _ in ordinary]),
            np.stack([scores for (_, _, scores), _ in ordinary]),
            np.array([[each in kind for each in REQUEST_TYPES] for _, kind in ordinary]),
        )

    def about(self, *subjects, **scores):
        vector = sum(self._directions[each] for each in subjects)
        vector = vector + 0.5 * self._random.normal(size=WIDTH)
        text = "".join(self._random.choice(list("abcdefgh"), 20))
        return (
            Question(subject="", text=text),
            (vector / np.linalg.norm(vector)).astype(np.float32),
            np.array([scores.get(each, 0.01) for each in REQUEST_TYPES], np.float32),
        )

    def plain(self, *requests):
        return self.about(*requests, **dict.fromkeys(requests, 0.97))

    def jargon(self):
        return self.about("green bag", other=0.7, question=0.3)

    def learn(self, examples):
        return learn(examples, self.check_set, THRESHOLDS)


@pytest.fixture
def mails():
    return Mails()


def lesson(mail, *requests, import_id=None):
    return Example(Trace.decode(Trace.of(*mail).encode()), requests, import_id)


def sure_of(knowledge, mail):
    verdict = knowledge.judge(*mail)
    return verdict.requests if verdict.is_sure else None


def test_after_one_lesson_the_same_mail_is_right_and_sure(mails):
    mail = mails.plain("return")
    assert sure_of(mails.learn([lesson(mail, "exchange")]), mail) == ("exchange",)


def test_after_a_few_lessons_other_mails_of_that_kind_are_right_and_no_others_change(mails):
    knowledge = mails.learn([lesson(mails.jargon(), "return") for _ in range(3)])

    assert knowledge.uses == [Use.IN_USE] * 3
    assert sure_of(knowledge, mails.jargon()) == ("return",)
    assert sure_of(knowledge, mails.about("a call back", other=0.7, question=0.3)) is None
    assert knowledge.check.after == knowledge.check.before


def test_a_bare_text_counts_under_a_subject_unless_that_asks_for_more(mails):
    _, vector, scores = mails.jargon()
    taught = Question(subject="", text="Green bag for 1042, please"), vector, scores
    knowledge = mails.learn([lesson(taught, "return")])
    again = Question(subject="Order 77", text="GREEN bag for 77,\nplease")

    assert knowledge.memory.recall(again, scores) == ("return",)
    assert knowledge.memory.recall(again, mails.plain("cancel")[2]) is None


def test_of_two_lessons_on_the_same_words_the_later_counts(mails):
    mail = mails.jargon()
    knowledge = mails.learn([lesson(mail, "return"), lesson(mail, "exchange")])
    assert (knowledge.uses[0], sure_of(knowledge, mail)) == (Use.REPLACED, ("exchange",))


def test_a_careless_lesson_among_fifty_good_ones_is_kept_to_its_own_mail(mails):
    good = [lesson(mails.jargon(), "return") for _ in range(50)]
    knowledge = mails.learn([*good, lesson(mails.plain("status", "complaint"), "status")])

    assert knowledge.uses == [Use.IN_USE] * 50 + [Use.SAME_MAIL_ONLY]
    assert sure_of(knowledge, mails.plain("status", "complaint")) == ("status", "complaint")


def test_lessons_that_fail_the_check_are_left_out_and_the_others_stay(mails):
    good = [lesson(mails.jargon(), "return") for _ in range(3)]
    bad = [lesson(mails.plain("cancel"), "status") for _ in range(40)]
    knowledge = mails.learn([*good, *bad])

    assert knowledge.uses[:3] == [Use.IN_USE] * 3
    assert Counter(knowledge.uses)[Use.SAME_MAIL_ONLY] > 30
    assert knowledge.check.after.answered_wrongly == 0
    assert sure_of(knowledge, mails.plain("cancel")) != ("status",)


def test_careless_lessons_that_the_model_half_believes_make_no_mail_sure(mails):
    def mixed(complaint):
        return mails.about("status", "a wrong amount", status=0.97, complaint=complaint)

    knowledge = mails.learn([lesson(mixed(score), "status") for score in (0.95, 0.6) * 5])
    assert sure_of(knowledge, mixed(0.6)) is None


@pytest.mark.parametrize("really", [("status", "complaint"), ("cancel",)])
def test_an_import_of_hundreds_of_false_labels_is_set_aside_whole(mails, really):
    falsely = [mails.plain(*really) for _ in range(300)]
    good = [lesson(mails.jargon(), "return") for _ in range(3)]
    knowledge = mails.learn([*good, *(lesson(each, "status", import_id="a") for each in falsely)])

    assert Counter(knowledge.uses) == {Use.IN_USE: 3, Use.SET_ASIDE: 300}
    assert sure_of(knowledge, falsely[0]) == really
