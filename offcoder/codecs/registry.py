"""What `-m` can name. Each is imported when it is first asked for.

An entry is a `Model`, whose keys are those of its `__init__`, or it makes a `Codec` from a method,
the externals and its keys.
"""

from typing import Any

from offcoder.registry import Registry

MODELS: Registry[Any] = Registry(
    "model",
    {
        "order": "offcoder.models.order.model:Order",
        "backoff": "offcoder.models.backoff:Backoff",
        "ngram": "offcoder.models.ngram.model:Ngram",
        "ctw": "offcoder.models.ctw:Ctw",
        "mixing": "offcoder.codecs.mixer:mixing",
        "sorting": "offcoder.codecs.sorting.codec:SortingCodec",
        "lm": "offcoder.codecs.lm.codec:LmCodec",
    },
)
