"""Tokens and windows, with the real vocabulary and without the layers."""

import numpy as np
import onnxruntime
import pytest
from sentencepiece import SentencePieceProcessor

from sayso.processes.agent.classifier import encoder, model_files
from sayso.processes.agent.classifier.disk_array import DiskArray
from sayso.processes.agent.classifier.vocabulary import UNKNOWN, Vocabulary, read_pieces
from training import corpus

ODD = ["注文はどこですか？", "Где мой заказ ﷺ ½", "a\u00a0b▁c", "𒀀𒀀 a𒀀", "Straße ǅ ﬁn", ""]


def test_text_is_split_as_sentencepiece_splits_it(base_folder):
    model = base_folder / model_files.VOCABULARY
    ours, theirs = Vocabulary(read_pieces(model)), SentencePieceProcessor(str(model))
    for text in [*ODD, *(each.text for each in corpus.messages(corpus.VALIDATION)[::5])]:
        assert ours.encode(text) == [each + 1 if each else UNKNOWN for each in theirs.encode(text)]


@pytest.mark.parametrize("length", [3, encoder.STRIDE, encoder.STRIDE + 1, 1000])
def test_windows_give_each_token_of_a_long_text_one_state(length, tmp_path, monkeypatch):
    windows = []

    class Echo:
        def __init__(self, *_, **__):
            pass

        def look_up(self, tokens):
            windows.append(tokens)
            return np.array(tokens)[:, None]

        def run(self, _, inputs):
            return [inputs["words"]]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Echo)
    monkeypatch.setattr(encoder, "Embeddings", Echo)
    monkeypatch.setattr(encoder, "Vocabulary", lambda _: "")
    np.save(tmp_path / model_files.PIECES, [])
    tokens = list(range(10, 10 + length))

    assert encoder.Encoder(tmp_path).states(tokens)[:, 0].tolist() == tokens
    assert max(map(len, windows)) <= encoder.STRIDE + 2 * (encoder.MARGIN + 1)


def test_a_table_on_disk_gives_the_rows_that_were_saved(tmp_path):
    table = np.arange(12, dtype=np.float16).reshape(4, 3)
    np.save(tmp_path / "table.npy", table)
    on_disk = DiskArray(tmp_path / "table.npy")
    assert on_disk[[3, 0, 3]].tolist() == table[[3, 0, 3]].tolist()
    assert on_disk[2].tolist() == [6, 7, 8]
