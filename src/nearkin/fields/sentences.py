"""Run a sentence model from Hugging Face or a folder, with ONNX Runtime. Its files are data, and hold no Python."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.arrays import Singles
from nearkin.errors import NearkinError, quote
from nearkin.threads import run_in_blocks

NETWORKS = "onnx/model.onnx", "model.onnx"
POOLING, LIMITS = "1_Pooling/config.json", "sentence_bert_config.json"
TOKENS = 256  # of a text are read, unless the model says otherwise
CHARACTERS_IN_A_TOKEN = 20  # at the most, in real text; the rest of a long one need not be cut up
BATCH_TOKENS = 512


@dataclass(frozen=True, eq=False)
class SentenceModel:
    tokenizer: Any
    most_tokens: int
    session: Any
    by_first_token: bool  # and not by the mean of all

    def embed(self, texts: Sequence[str]) -> Singles:
        """Texts of one length go together, so that no padding is paid for or changes a vector."""
        longest = self.most_tokens * CHARACTERS_IN_A_TOKEN
        tokens = [self.tokenizer.encode(text[:longest]).ids for text in texts]
        lengths, vectors = np.array(list(map(len, tokens))), [np.empty(0, np.float32)] * len(texts)
        batches = []
        for length in np.unique(lengths):
            rows = (lengths == length).nonzero()[0]
            batches += np.array_split(rows, min(len(rows), -(-len(rows) * length // BATCH_TOKENS)))

        def work(start: int, stop: int) -> None:
            for rows in batches[start:stop]:
                for row, vector in zip(rows, self._run(np.array([tokens[row] for row in rows], np.int64)), strict=True):
                    vectors[row] = vector

        run_in_blocks(work, len(batches), 8, "Reading texts")
        return np.array(vectors, np.float32)

    def _run(self, tokens: np.ndarray[Any, Any]) -> Singles:
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        states: Singles = self.session.run(None, {one.name: inputs[one.name] for one in self.session.get_inputs()})[0]
        return states if states.ndim == 2 else states[:, 0] if self.by_first_token else states.mean(axis=1)


@lru_cache(maxsize=2)
def sentence_model(name: str) -> SentenceModel:
    try:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer, Truncation
    except ImportError:
        raise NearkinError(
            'An embedding needs the extra "embed", and Python 3.14. In a clone, run: pip install ".[embed]"'
        ) from None

    def find(*files: str) -> Path | None:
        for file in files:
            if Path(name).is_dir():
                if (Path(name) / file).exists():
                    return Path(name) / file
                continue
            try:
                return Path(hf_hub_download(name, file))
            except OSError, ValueError:
                continue
        return None

    network = find(*NETWORKS)
    if not network or not (words := find("tokenizer.json")):
        raise NearkinError(
            f"Cannot get the model {quote(name)}. Give a folder, or a name on Hugging Face that this machine can "
            f"reach, with tokenizer.json and {' or '.join(NETWORKS)}."
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # our own pool runs the batches side by side
    try:
        pooling, limits = (json.loads(file.read_text() if (file := find(one)) else "{}") for one in (POOLING, LIMITS))
        tokenizer, session = Tokenizer.from_file(str(words)), onnxruntime.InferenceSession(network, options)
    except Exception as error:  # neither library has a class for its errors
        raise NearkinError(f"Cannot read the model {quote(name)}: {error}") from error
    tokens = limits.get("max_seq_length", TOKENS)
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=tokens)
    return SentenceModel(tokenizer.compile(), tokens, session, bool(pooling.get("pooling_mode_cls_token")))
