from sayso.processes.agent.classifier.classify import Thresholds, decide
from sayso.processes.agent.classifier.pieces import Piece, Scored


def scored(words, *, asks=0.0, issue=0.0, inherited=False):
    return Scored(Piece(words, words, inherited=inherited), asks, issue, "billing")


def verdict(*scores):
    found = decide(scores, Thresholds(min_asks=0.7, max_issue=0.2))
    return found.category, found.topic, found.piece.verbatim


QUESTION = scored("Where is it?", asks=0.95)


def test_a_question_among_harmless_pieces_passes():
    assert verdict(scored("Hi"), QUESTION) == ("status_request", None, "Where is it?")


def test_the_first_clear_question_is_the_deciding_sentence():
    assert verdict(QUESTION, scored("Status", asks=0.99))[2] == "Where is it?"


def test_a_question_beside_an_issue_is_a_second_issue():
    issue = scored("I paid twice.", issue=0.9)
    assert verdict(QUESTION, issue) == ("mixed_or_unclear", "billing", "I paid twice.")


def test_an_issue_alone_is_out_of_scope():
    assert verdict(scored("I paid twice.", issue=0.9)) == ("other", "billing", "I paid twice.")


def test_a_possible_issue_stops_the_mail_without_naming_a_topic():
    assert verdict(QUESTION, scored("Odd.", issue=0.2)) == ("mixed_or_unclear", None, "Odd.")


def test_a_doubtful_question_is_unclear():
    assert verdict(scored("Well?", asks=0.6)) == ("mixed_or_unclear", None, "Well?")


def test_an_inherited_subject_asks_nothing():
    assert verdict(scored("Thanks!"), scored("Status?", asks=1, inherited=True))[0] == "other"
    assert verdict(scored("Status?", asks=1, inherited=True))[0] == "other"


def test_an_inherited_subject_can_still_stop_a_mail():
    subject = scored("Double charge", issue=0.9, inherited=True)
    assert verdict(QUESTION, subject)[0] == "mixed_or_unclear"
