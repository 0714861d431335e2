"""Standalone programs are kept in the user's cache, and rerun on other inputs."""

import os
import subprocess
import sys
from copy import copy
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
from circuits import assert_same_recordings, changed
from sklearn.datasets import load_iris

from snn_ww import SpikingSOM, WhatWhereSOM
from snn_ww.backends.brian import builds, session

needs_compiler = pytest.mark.skipif(not session.has_compiler(), reason="needs make and g++")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SNN_WW_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "brian2"


def build(folder, content=b"program"):
    (folder / "arrays").mkdir(parents=True)
    (folder / "arrays" / "w").write_bytes(content)
    return folder


def test_a_build_comes_back_whole_and_only_its_owner_may_read_it(cache, tmp_path):
    assert not builds.unpack("a", tmp_path / "out")
    builds.keep("a", build(tmp_path / "in"))
    assert builds.unpack("a", tmp_path / "out")
    assert (tmp_path / "out/arrays/w").read_bytes() == b"program"
    assert cache.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage", [lambda data: data[:40], lambda data: data.replace(b"program", b"pr0gram")]
)
def test_a_damaged_build_is_not_used(cache, tmp_path, damage):
    builds.keep("a", build(tmp_path / "in"))
    (cache / "a.zip").write_bytes(damage((cache / "a.zip").read_bytes()))
    assert not builds.unpack("a", tmp_path / "out")


def test_another_users_build_is_not_used(cache, tmp_path, monkeypatch):
    builds.keep("a", build(tmp_path / "in"))
    monkeypatch.setattr(os, "getuid", lambda: cache.stat().st_uid + 1)
    assert not builds.unpack("a", tmp_path / "out")


def test_the_cache_drops_what_was_unused_longest_and_what_a_kill_left(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(builds, "MOST_BYTES", 2500)
    source = build(tmp_path / "in", bytes(1000))
    for age, key in enumerate("ab"):
        builds.keep(key, source)
        os.utime(cache / f"{key}.zip", (100 + age, 100 + age))
    (left := cache / ".x.zip.12345678.partial").write_bytes(bytes(1000))
    os.utime(left, (50, 50))
    assert builds.unpack("a", tmp_path / "out")
    builds.keep("c", source)
    builds.keep("huge", build(tmp_path / "huge", bytes(3000)))
    assert sorted(path.name for path in cache.iterdir()) == ["a.zip", "c.zip"]


def test_a_cache_that_cannot_be_written_is_no_error(cache, tmp_path):
    cache.parent.write_text("a file in the folder's place")
    builds.keep("a", build(tmp_path / "in"))
    assert not builds.unpack("a", tmp_path / "out")


@pytest.mark.slow
@needs_compiler
def test_two_processes_share_a_build_and_other_weights_get_their_own(cache, tmp_path):
    x = load_iris().data
    model = SpikingSOM(map_shape=(3, 3), random_state=0).fit(x).set_params(backend="brian2")
    model.save(tmp_path / "model.npz")
    script = (
        "import sys, snn_ww, sklearn.datasets as d\n"
        "print(*snn_ww.load(sys.argv[1]).winners(d.load_iris().data))"
    )
    command = [sys.executable, "-c", script, tmp_path / "model.npz"]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    expected = changed(model, backend="event").winners(x)
    for process in both:
        assert list(map(int, process.communicate()[0].split())) == expected.tolist()
    [archive] = cache.iterdir()
    assert not any(ZipFile(archive).read("static_arrays/source_dues_values"))  # no input is kept
    inode = archive.stat().st_ino
    np.testing.assert_array_equal(model.winners(x[::-7]), expected[::-7])
    assert [path.stat().st_ino for path in cache.iterdir()] == [inode]
    other = copy(model)
    other.map_ = replace(model.map_, weights=model.map_.weights[::-1])
    np.testing.assert_array_equal(other.winners(x), 8 - expected)


@pytest.mark.slow
@needs_compiler
@pytest.mark.parametrize(
    ("preset", "sizes"),
    [
        ("paper", {"window": 3}),
        ("poisson", {"window": 3, "what_windows": 500, "epochs": 1}),
        ("divergent", {"window": 3, "place_grid": 2, "slow_features": 4}),
        (
            "cortex",
            {"window": 5, "stride": 2, "what_gain": 0.3, "place_grid": 2, "slow_features": 4},
        ),
    ],
)
def test_a_build_runs_other_images_as_event_does(cache, sample, monkeypatch, preset, sizes):
    images = sample.train_images[:200, ::3, ::3]
    model = WhatWhereSOM.from_preset(
        preset, what_units=6, map_shape=(3, 3), random_state=0, **sizes
    )
    on_brian2 = changed(model.fit(images), backend="brian2")
    on_brian2.record(images[:1])
    monkeypatch.setattr(session.Session, "_compile", lambda *_, **__: pytest.fail("built again"))
    expected = model.record(images[5:8])
    assert len(expected["map"]) > 0
    assert_same_recordings(expected, on_brian2.record(images[5:8]))
