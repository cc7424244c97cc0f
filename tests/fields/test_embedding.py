"""The embedding field, with the real all-MiniLM-L6-v2."""

import shutil
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from polars.testing import assert_frame_equal

from nearkin import Memory, NearkinError, fields, load
from nearkin.fields.embedding import MODEL
from nearkin.fields.sentences import sentence_model

pytestmark = pytest.mark.usefixtures("onnx")
PAST = {
    "id": list("abcdef"),
    "text": [
        "My card was stolen last night",
        "A thief took my wallet and card",
        "How do I change my home address",
        "I moved house and need to update my details",
        "What is the exchange rate for euros",
        None,
    ],
    "queue": ["theft", "theft", "address", "address", "rates", "rates"],
}
NOW = {"text": ["Somebody robbed me", "Relocating to another city", "dollar conversion price"]}


def test_texts_are_matched_by_meaning_with_no_word_in_common(tmp_path):
    memory = Memory.learn(PAST, "queue", fields={"text": "embedding"})
    result = memory.predict(NOW)
    assert result["prediction"].to_list() == ["theft", "address", "rates"]
    memory.save(tmp_path / "m.kin")
    memory.write_settings(tmp_path / "m.toml")
    for other in load(tmp_path / "m.kin"), Memory.learn(PAST, settings=tmp_path / "m.toml"):
        assert_frame_equal(other.predict(NOW), result)
    assert memory.predict({"text": [""]}).select("match", "note").row(0) == ("far", "text is blank")
    assert "A thief took" in str(memory.explain(NOW, row=0)) or "was stolen" in str(memory.explain(NOW, row=0))
    memory.add({"id": ["g"], "text": ["Somebody robbed me"], "queue": ["theft"]})
    assert memory.neighbors(NOW, k=1).row(0)[2:4] == ("g", 0)


def test_the_vectors_are_the_published_models():
    """The similarities are those that sentence-transformers prints in its quickstart."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    memory = Memory.learn({"text": texts}, fields={"text": "embedding"})
    np.testing.assert_allclose(
        1 - memory.neighbors({"text": texts[:1]}, k=3)["distance"], [1, 0.6660, 0.1046], atol=1e-3
    )


def test_beside_the_words_it_counts_for_half():
    memory = Memory.learn(PAST, "queue", fields={"meaning": fields.Embedding("text")})
    lines = memory.neighbors({"text": ["Somebody robbed me " * 10**5]}, k=2, by_field=True)
    assert lines["d_text"].to_list() == [0.5, 0.5]
    assert set(lines["neighbor"]) == {"a", "b"}


def test_a_model_in_a_folder_serves_and_must_not_change(tmp_path):
    for file in "onnx/model.onnx", "tokenizer.json":
        shutil.copy(hf_hub_download(MODEL, file), tmp_path)
    memory = Memory.learn(PAST, "queue", fields={"text": fields.Embedding(model=tmp_path)})
    assert memory.predict(NOW)["prediction"][0] == "theft"
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    sentence_model.cache_clear()
    with pytest.raises(NearkinError, match="has changed since learning"):
        memory.predict(NOW)


def test_a_missing_model_or_extra_is_named(tmp_path, monkeypatch):
    with pytest.raises(NearkinError, match="Cannot get the model"):
        Memory.learn(PAST, fields={"text": fields.Embedding(model=tmp_path)})
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(NearkinError, match="needs the extra"):
        Memory.learn(PAST, fields={"text": fields.Embedding(model=tmp_path)})


def test_plain_text_loads_nothing_that_could_download(python):
    code = f"import sys, nearkin; nearkin.Memory.learn({PAST}, 'queue'); print('huggingface_hub' in sys.modules)"
    assert python("-c", code).stdout == "False\n"
