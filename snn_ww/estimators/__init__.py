"""The scikit-learn estimators."""

from typing import Any

from snn_ww import modelfile
from snn_ww.estimators.encoder import WhatWhereEncoder
from snn_ww.estimators.som import SpikingSOM
from snn_ww.estimators.what_where import WhatWhereSOM
from snn_ww.support.files import PathLike

__all__ = ["SpikingSOM", "WhatWhereEncoder", "WhatWhereSOM", "load"]

_KINDS = {kind.__name__: kind for kind in (SpikingSOM, WhatWhereEncoder, WhatWhereSOM)}


def load(path: PathLike) -> Any:
    """Open a model that `save` wrote. Nothing in the file is executed."""
    content = modelfile.read(path)
    if "unfinished" in content:
        raise ValueError(f"{path} is the checkpoint of an unfinished training: resume it first")
    with modelfile.refusing_damage(path):
        model = _KINDS[content.pop("estimator")](**content.pop("parameters"))
        model.check()
    model._restore(content)
    return model
