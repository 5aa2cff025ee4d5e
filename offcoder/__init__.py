"""Compress with any offline probability estimator, and measure what converting it costs."""

import importlib
from typing import TYPE_CHECKING, Any

from offcoder.errors import OffcoderError

if TYPE_CHECKING:
    from offcoder.analysis.along import normalizers, regret_curve
    from offcoder.analysis.bernoulli import bernoulli_estimates, bernoulli_losses
    from offcoder.analysis.compare import compare
    from offcoder.analysis.consistency import is_time_consistent
    from offcoder.analysis.measure import Measurement, convert, costs, measure
    from offcoder.analysis.pooling import Pooled
    from offcoder.analysis.sampling import cumulative_probability, sample
    from offcoder.analysis.worst_case import WorstCase, worst_case
    from offcoder.archive.files import open
    from offcoder.archive.reading import Decompressor, decompress
    from offcoder.archive.writing import Compressor, compress
    from offcoder.codecs.user import model
    from offcoder.coder.coding import Decoder, Encoder, decode, encode, pack, unpack
    from offcoder.estimators.machinery.source_classes import source_class
    from offcoder.estimators.user.define import estimator, family
    from offcoder.plugins import load_plugin
    from offcoder.trained.dictionary import Dictionary
    from offcoder.trained.loading import load
    from offcoder.trained.ngrams.model import NgramModel
    from offcoder.trained.scores import Score
    from offcoder.trained.training import train

__version__ = "1.2.0"
__all__ = [
    "Compressor", "Decoder", "Decompressor", "Dictionary", "Encoder", "Measurement", "NgramModel",
    "OffcoderError", "Pooled", "Score", "WorstCase", "bernoulli_estimates", "bernoulli_losses",
    "compare", "compress", "convert", "costs", "cumulative_probability", "decode", "decompress",
    "encode", "estimator", "family", "is_time_consistent", "load", "load_plugin", "measure",
    "model", "normalizers", "open", "pack", "regret_curve", "sample", "source_class", "train",
    "unpack", "worst_case",
]  # fmt: skip

# Each name is imported when it is first used, so that a program loads only what it needs.
_MODULES = {
    "analysis.along": ("normalizers", "regret_curve"),
    "analysis.sampling": ("cumulative_probability", "sample"),
    "analysis.bernoulli": ("bernoulli_estimates", "bernoulli_losses"),
    "analysis.compare": ("compare",),
    "analysis.consistency": ("is_time_consistent",),
    "analysis.measure": ("Measurement", "convert", "costs", "measure"),
    "analysis.pooling": ("Pooled",),
    "analysis.worst_case": ("WorstCase", "worst_case"),
    "archive.files": ("open",),
    "archive.reading": ("Decompressor", "decompress"),
    "archive.writing": ("Compressor", "compress"),
    "coder.coding": ("Decoder", "Encoder", "decode", "encode", "pack", "unpack"),
    "estimators.user.define": ("estimator", "family"),
    "codecs.user": ("model",),
    "trained.dictionary": ("Dictionary",),
    "trained.loading": ("load",),
    "trained.ngrams.model": ("NgramModel",),
    "trained.scores": ("Score",),
    "trained.training": ("train",),
    "plugins": ("load_plugin",),
    "estimators.machinery.source_classes": ("source_class",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"offcoder.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'offcoder' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
