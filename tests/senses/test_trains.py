"""Spike trains from any source are the same trials for a map with no encoder."""

from copy import copy

import h5py
import neo
import numpy as np
import pytest
from signals import examples, trained, untrained

import snn_ww
from snn_ww import SpikingSOM, WhatWhereSOM, export, load_dataset, read_images

TRIALS, LABELS = examples("trains")


def as_trains(trial, start=0.0):
    times, cells = trial
    own = (np.sort(1e3 * (start + times[cells == cell])) for cell in range(20))
    return [neo.SpikeTrain(t, 1e3 * (start + 0.6), "ms", t_start=1e3 * start) for t in own]


def as_block(trials):
    block = neo.Block()
    for index, trial in enumerate(trials):
        block.segments.append(segment := neo.Segment())
        segment.spiketrains.extend(as_trains(trial, start=10.0 * index))
    return block


def write_heidelberg(path, trials, labels):
    with h5py.File(path, "w") as file:
        for name, part, kind in (("times", 0, "f8"), ("units", 1, "u2")):
            rows = file.create_dataset(f"spikes/{name}", len(trials), h5py.vlen_dtype(kind))
            for index, trial in enumerate(trials):
                rows[index] = trial[part]
        file["labels"] = labels
    return path


def as_tonic(trial):
    return np.rec.fromarrays([1e6 * trial[0], trial[1], np.ones(60)], names=["t", "x", "p"])


def test_every_source_gives_the_same_trials(tmp_path):
    few, form = TRIALS[:4], trained("trains").preprocessing_
    for index, (times, cells) in enumerate(few):
        table = np.c_[cells, 1e3 * times]
        np.savetxt(tmp_path / f"{index}.csv", table, delimiter=",", header="neuron,time (ms)")
    sources = [
        as_block(few),
        as_block(few).segments,
        list(map(as_trains, few)),
        list(map(as_tonic, few)),
        [(times[::-1].tolist(), cells[::-1].tolist()) for times, cells in few],
        sorted(tmp_path.iterdir()),
        write_heidelberg(tmp_path / "a.h5", few, LABELS[:4]),
    ]
    for source in sources:
        np.testing.assert_allclose(form.apply(source), form.apply(few), atol=1e-6)


def test_a_spike_is_shared_between_its_two_nearest_bins():
    model = untrained("trains", time_bins=4).fit([((0.0, 0.8), (7, 900))] * 2 + [((0.35,), (7,))])
    form = model.preprocessing_
    counts = np.square(form.apply(((0.35, 0.1), (7, 900)))[0]) * form.full_count
    np.testing.assert_allclose(counts, [[0, 0.75, 0.25, 0], [1, 0, 0, 0]], atol=1e-6)


def test_heidelbergs_two_files_are_a_data_set(tmp_path):
    write_heidelberg(tmp_path / "shd_train.h5", TRIALS[:30], LABELS[:30])
    write_heidelberg(tmp_path / "shd_test.h5", TRIALS[30:41], LABELS[30:41])
    data = load_dataset(tmp_path)
    assert len(data.train_images) == 30 and data.test_labels.tolist() == LABELS[30:41].tolist()


@pytest.mark.parametrize("kind", [SpikingSOM, WhatWhereSOM])
def test_a_map_takes_trials_with_no_preset_and_saves_their_sensor(kind, tmp_path):
    model = kind(map_shape=(4, 4), random_state=0).fit(TRIALS, LABELS)
    model.save(tmp_path / "model.npz")
    assert len(model.network_) == 2
    assert snn_ww.load(tmp_path / "model.npz").score(*examples("trains", 1)) == 1


def test_a_recording_is_the_trials_of_another_map(tmp_path):
    recordings, labels = examples("events")
    recording = trained("events").record(recordings, ["where", "slow"])
    model = untrained("trains").fit(recording, labels)
    tests, truth = examples("events", 1, 20)
    recording = trained("events").record(tests, ["where", "slow"])
    assert model.score(recording, truth) >= 0.9
    trial = read_images(recording).images[3]
    counts = np.hstack([recording.counts(layer)[3] for layer in recording])
    assert np.bincount(trial.cells, minlength=trial.size).tolist() == counts.tolist()
    export.write(recording, tmp_path / "spikes.npz")
    for source in (tmp_path / "spikes.npz", export.to_neo(recording)):
        np.testing.assert_array_equal(model.transform(source), model.transform(recording))


@pytest.mark.parametrize(
    ("trial", "message"),
    [
        ((TRIALS[0][1], TRIALS[0][0]), r"the cells in \(times, cells\)"),
        ((TRIALS[0][0] * 1000, TRIALS[0][1]), "spikes from 0 to"),
        ((TRIALS[0][0], TRIALS[0][1] + 50), "cells that fired in training"),
        ((TRIALS[0][0], TRIALS[0][1][1:]), "a time and a cell for each spike"),
        ((TRIALS[0][0] + 1e6, TRIALS[0][1]), "within 3,600 s"),
    ],
)
def test_trials_unlike_those_of_the_training_are_refused(trial, message):
    with pytest.raises(ValueError, match=f"trial 1: .*{message}"):
        trained("trains").predict([TRIALS[0], trial])


def test_two_rows_in_a_tuple_are_still_a_table():
    assert SpikingSOM(map_shape=(1, 2), random_state=0).fit(([0, 1], [2, 3])).n_features_in_ == 2


def test_an_empty_trial_is_silent():
    assert copy(trained("trains")).predict([((), ()), TRIALS[1]]).tolist() == [-1, 1]


def test_trials_on_one_clock_are_refused():
    with pytest.raises(ValueError, match="subtract each one's start"):
        untrained("trains").fit([(t + index, c) for index, (t, c) in enumerate(TRIALS)])


def test_damaged_and_foreign_hdf5_files_are_refused(tmp_path):
    path = write_heidelberg(tmp_path / "a.h5", TRIALS, LABELS)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"a\.h5: the file is truncated"):
        read_images(path)
    with h5py.File(path, "w") as file:
        file["pixels"] = np.zeros(3)
    with pytest.raises(ValueError, match="spikes/times and spikes/units, got"):
        read_images(path)
