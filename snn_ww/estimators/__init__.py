"""The scikit-learn estimators."""

from typing import Any

from snn_ww.estimators.encoder import WhatWhereEncoder
from snn_ww.estimators.som import SpikingSOM
from snn_ww.estimators.what_where import WhatWhereSOM
from snn_ww.storage import modelfile
from snn_ww.support.files import PathLike

__all__ = ["SpikingSOM", "WhatWhereEncoder", "WhatWhereSOM", "load"]

_KINDS: dict[str, Any] = {
    kind.__name__: kind for kind in (SpikingSOM, WhatWhereEncoder, WhatWhereSOM)
}


def load(path: PathLike) -> Any:
    """Open a model that `save` wrote, in this release or an earlier one.

    Nothing in the file is executed. Raises ValueError if it is damaged, or is a checkpoint.

    Returns
    -------
    The `WhatWhereSOM`, `WhatWhereEncoder` or `SpikingSOM`, as it was saved.
    """
    content = modelfile.read(path)
    return _KINDS[content.estimator]._from_file(path, content)
