"""The whole model as a classifier."""

from dataclasses import dataclass

from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

from snn_ww.model.what_where import WhatWhere


@dataclass(kw_only=True, eq=False, repr=False)
class WhatWhereSOM(WhatWhere, TransformerMixin, ClassifierMixin, BaseEstimator):
    """Images, through what and where layers, to a Kohonen map that a few labels name.

    Event recordings, sounds and spike trains go wherever images do; see docs/senses.md.

    The parameters are listed in docs/parameters.md, and docs/networks.md shows how to compose a
    `network` of your own. After Sa-Couto and Wichert.

    Examples
    --------
    >>> from snn_ww import WhatWhereSOM, load_dataset
    >>> data = load_dataset("sample")
    >>> model = WhatWhereSOM(what_units=60, map_shape=(12, 12), random_state=0)
    >>> model = model.fit(data.train_images[:2000])
    >>> model = model.label(data.train_images[:300], data.train_labels[:300])
    >>> model.score(data.test_images, data.test_labels) > 0.85
    True
    """
