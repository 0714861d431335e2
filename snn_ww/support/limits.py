"""Sizes beyond which a request is refused, before anything is allocated."""

IMAGE_SIDE = 512
"""Longest side, in pixels, of the images that a model works on."""

SHEET_CELLS = 40_000
"""Cells in one population: a map of 200 x 200."""

KERNEL_CELLS = 12_100
"""Cells of a map that kernel regression names: 110 x 110, which takes up to 4 GB."""

PLACE_CELLS = 100_000
"""Place cells on the grids of a divergent or a retinotopic encoder."""

WEIGHTS = 250_000_000
"""Weights in one population: 2 GB."""

WINDOW_VALUES = 250_000_000
"""Pixels in all windows of one image, or in all that the what layer learns from: 1 GB."""

BATCH_VALUES = 100_000_000
"""Leaky cells of one layer, or the inputs of its columns, times the images of a mini-batch."""

PIXEL_STEPS = 500_000_000
"""Pixels that a retina sees at once, times the steps for which it sees them."""

RECORDED_VALUES = 50_000_000
"""Spikes, membrane samples and weight snapshots in one recording."""

SIGNAL_SECONDS = 60
"""The length of one event recording or sound, and of a window on a stream."""

TRIAL_SECONDS = 3600
"""The length of one trial of spike trains."""

EVENTS = 50_000_000
"""Events in one recording, or spikes in one trial: about 2 GB while they are sensed."""

CAMERA_SIDE = 2048
"""Longest side, in pixels, of an event camera."""
