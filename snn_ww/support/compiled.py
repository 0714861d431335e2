"""How the loops are compiled. Each wrapper that Numba need not write shortens the first run."""

from functools import partial

from numba import njit

kernel = partial(njit, cache=True, nogil=True, no_cfunc_wrapper=True)
"""For a function that Python calls."""

helper = partial(njit, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For one that only other compiled functions call, in whose cache it is kept."""
