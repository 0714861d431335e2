"""Numba's cache outlives an upgrade of the package."""

import os

from snn_ww.backends import drop_stale_kernels


def test_only_an_index_from_before_its_modules_last_change_is_dropped(tmp_path):
    (cache := tmp_path / "event" / "__pycache__").mkdir(parents=True)
    ages = {"../race.py": 2, "race.old-1.nbi": 1, "race.new-9.nbi": 3, "gone.kernel-1.nbi": 1}
    for name, seconds in ages.items():
        (cache / name).touch()
        os.utime(cache / name, (seconds, seconds))
    drop_stale_kernels(tmp_path)
    assert sorted(path.name for path in cache.iterdir()) == ["gone.kernel-1.nbi", "race.new-9.nbi"]
