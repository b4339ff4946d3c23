"""Token vectors from a frozen Hugging Face encoder. It needs the extra `polycrf[encoder]`."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from polycrf.checks import needing_extra
from polycrf.errors import InputError
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction
from polycrf.features.lexicon import cache_folder

_PIECES = 256  # in one window of a sentence, at most
_PIECES_IN_A_BATCH = 2048
_SENTENCES_AT_ONCE = 256
_LENGTH = 8  # of a vector; it weighs vectors against features of value 1


@storable
@dataclass(frozen=True)
class Encoder:
    """ENCODER:0, ENCODER:1…: each token's vector in its sentence, from a model such as BERT."""

    model: str = "FacebookAI/roberta-base"
    """A name on the Hugging Face Hub, or a folder. Only safetensors are read, and no code."""
    layers: int | None = None
    """How many of its layers to run; by default two thirds."""
    cache: bool = True
    """Whether vectors are kept on disk, so that a sentence is encoded once."""
    checksum: str = ""
    """Of the weights. It is filled in, so that a tagger refuses an encoder that has changed."""

    def __post_init__(self) -> None:
        if Path(self.model).is_dir():
            object.__setattr__(self, "model", str(Path(self.model).resolve()))
        found = _network(self.model, self.layers).checksum
        if self.checksum not in ("", found):
            raise InputError(f"the encoder {self.model} has changed since training: train again")
        object.__setattr__(self, "checksum", found)

    def add_to(self, extraction: Extraction) -> None:
        table = extraction.once(self, lambda: self._encode(extraction))
        extraction.add_vectors("ENCODER", table, np.arange(len(table)))

    def _encode(self, extraction: Extraction) -> NDArray[np.float16]:
        from polycrf.features.vector_cache import VectorCache

        network, words = _network(self.model, self.layers), extraction.words.strings()
        places: dict[tuple[str, ...], list[int]] = {}
        for start, end in extraction.corpus.sequences["sentence"].tolist():
            places.setdefault(tuple(words[start:end]), []).append(start)
        table = np.zeros((len(words), network.width), np.float16)
        sentences = sorted(places, key=len)
        path = cache_folder() / "encoder.sqlite" if self.cache else None
        with VectorCache(path, self.checksum) as kept:
            for first in range(0, len(sentences), _SENTENCES_AT_ONCE):
                extraction.progress("Encoding sentences", first, len(sentences))
                some = sentences[first : first + _SENTENCES_AT_ONCE]
                for sentence, vectors in kept.vectors(some, network.encode).items():
                    for start in places[sentence]:
                        table[start : start + len(sentence)] = vectors
        return table


class _Network:
    """The first layers of a model, with its tokenizer."""

    def __init__(self, name: str, layers: int | None) -> None:
        from transformers import AutoConfig, AutoModel, AutoTokenizer

        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        depth = config.num_hidden_layers
        if config.is_encoder_decoder:
            raise ValueError("it has a decoder too; choose a model such as BERT or RoBERTa")
        if layers is not None and not (isinstance(layers, int) and 1 <= layers <= depth):
            raise ValueError(f"it has {depth} layers, and layers is {layers!r}")
        config.num_hidden_layers = layers or max(2 * depth // 3, 1)
        self._tokenizer = AutoTokenizer.from_pretrained(
            name, add_prefix_space=True, split_special_tokens=True, trust_remote_code=False
        )
        self._model = AutoModel.from_pretrained(
            name, config=config, dtype="float32", use_safetensors=True, trust_remote_code=False
        ).eval()
        self._lock = Lock()
        self.width: int = config.hidden_size
        checksum = 0
        for part, weights in self._model.state_dict().items():
            if "pooler" not in part:  # Unused, and random where a checkpoint lacks it.
                checksum = zlib.crc32(weights.contiguous().numpy().data, checksum)
        self.checksum = f"{checksum:08x}"

    def encode(self, sentences: Sequence[Sequence[str]]) -> list[NDArray[np.float16]]:
        """For each sentence, the mean of the vectors of each word's pieces."""
        sums = [np.zeros((len(sentence), self.width), np.float32) for sentence in sentences]
        with self._lock:
            for owner, words, vectors in self._windows(sentences):
                own = {at: word for at, word in enumerate(words) if word is not None}
                np.add.at(sums[owner], list(own.values()), vectors[list(own)])
        return list(map(_evened, sums))

    def _windows(
        self, sentences: Sequence[Sequence[str]]
    ) -> Iterator[tuple[int, list[int | None], NDArray[np.float32]]]:
        """Each window's sentence, and the word and the vector of each of its pieces."""
        import torch

        # A lone surrogate is no text to the tokenizer.
        clean = [[word.encode(errors="replace").decode() for word in own] for own in sentences]
        cut = self._tokenizer(
            clean,
            is_split_into_words=True,
            truncation=True,
            max_length=min(_PIECES, self._tokenizer.model_max_length),
            return_overflowing_tokens=True,
        )
        # A batch holds windows of one length, so that none needs padding.
        ids, owners = cut["input_ids"], cut["overflow_to_sample_mapping"]
        lengths = np.array(list(map(len, ids)))
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, -(-len(alike) * length // _PIECES_IN_A_BATCH)):
                with torch.inference_mode():
                    found = self._model(torch.tensor([ids[at] for at in batch])).last_hidden_state
                for at, vectors in zip(batch.tolist(), found.numpy(), strict=True):
                    yield owners[at], cut.word_ids(at), vectors


def _evened(vectors: NDArray[np.float32]) -> NDArray[np.float16]:
    """The vectors at one scale, with the few huge dimensions that encoders have held in."""
    typical = np.median(np.abs(vectors), axis=1, keepdims=True)
    scaled = np.clip(vectors / np.maximum(1.5 * typical, 1e-12), -4, 4)
    evened: NDArray[np.float16] = (scaled * (_LENGTH / np.sqrt(vectors.shape[1]))).astype(
        np.float16
    )
    return evened


@lru_cache(2)
def _network(name: str, layers: int | None) -> _Network:
    with needing_extra("encoder", "an encoder"):
        import_module("torch")
        logging = import_module("transformers.utils.logging")

    # Otherwise it lists every weight of the layers that are left out.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return _Network(name, layers)
    except (OSError, ValueError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the encoder {name} cannot be used: {cause}") from error
    finally:
        logging.set_verbosity(verbosity)
