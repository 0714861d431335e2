"""Downloads, against a server on the loopback interface."""

import gzip
import hashlib
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from snn_ww.data import cifar, download, load_dataset
from tests.data.test_cifar import archive_of, batches

IMAGES = np.arange(3 * 5 * 5, dtype=np.uint8).reshape(3, 5, 5)
CONTENTS = [
    struct.pack(">4I", 0x803, 3, 5, 5) + IMAGES.tobytes(),
    struct.pack(">2I", 0x801, 3) + bytes([7, 8, 9]),
] * 2
ARCHIVES = [f"{file}.gz" for file in download.FILES]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A stand-in for MNIST's mirrors, of which the first has no files."""
    served = tmp_path / "served"
    served.mkdir()
    for name, content in zip(ARCHIVES, CONTENTS, strict=True):
        (served / name).write_bytes(gzip.compress(content))
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    checksums = tuple(hashlib.sha256(content).hexdigest() for content in CONTENTS)
    published = download.Published((url + "gone/", url), checksums)
    monkeypatch.setitem(download.PUBLISHED, "mnist", published)
    monkeypatch.setenv("SNN_WW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def stop():
        server.shutdown()
        server.server_close()

    yield SimpleNamespace(served=served, cache=tmp_path / "cache" / "mnist", stop=stop)
    stop()


def test_download_then_work_offline(site):
    np.testing.assert_array_equal(load_dataset("mnist").train_images, IMAGES)
    site.stop()
    assert load_dataset("mnist").test_labels.tolist() == [7, 8, 9]


def test_several_runs_at_once(site):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(load_dataset, ["mnist"] * 4))
    assert all(np.array_equal(data.test_images, IMAGES) for data in results)
    assert {path.name for path in site.cache.iterdir()} == set(ARCHIVES)


def test_without_a_network_the_error_says_where_the_files_go(site):
    site.stop()
    with pytest.raises(OSError, match="cannot download mnist") as error:
        load_dataset("mnist")
    assert all(part in str(error.value) for part in [*ARCHIVES, str(site.cache)])
    assert "\n" not in str(error.value)


def test_files_placed_by_hand_may_be_zipped_anew_or_not_at_all(site):
    site.stop()
    site.cache.mkdir(parents=True)
    (site.cache / download.FILES[0]).write_bytes(CONTENTS[0])
    for name, content in zip(ARCHIVES[1:], CONTENTS[1:], strict=True):
        (site.cache / name).write_bytes(gzip.compress(content, 1, mtime=1))
    np.testing.assert_array_equal(load_dataset("mnist").train_images, IMAGES)


def test_wrong_download_is_not_kept(site):
    (site.served / ARCHIVES[0]).write_text("<html>Please log in</html>")
    with pytest.raises(OSError, match="did not match its checksum"):
        load_dataset("mnist")
    assert list(site.cache.iterdir()) == []


@pytest.mark.parametrize(
    "damaged", [gzip.compress(CONTENTS[0])[:30], gzip.compress(CONTENTS[1])], ids=["cut", "other"]
)
def test_damaged_file_in_the_cache(site, damaged):
    site.cache.mkdir(parents=True)
    (site.cache / ARCHIVES[0]).write_bytes(damaged)
    with pytest.raises(ValueError, match=rf"{ARCHIVES[0]} is .*damaged.*delete the file"):
        load_dataset("mnist")


def test_cifar_is_downloaded_and_checked_at_every_use(site, monkeypatch):
    archive = archive_of(batches(), site.served / cifar.ARCHIVE)
    mirrors, cached = download.PUBLISHED["mnist"].mirrors, site.cache.with_name("cifar-10")
    published = replace(download.PUBLISHED["cifar-10"], mirrors=mirrors)
    monkeypatch.setitem(download.PUBLISHED, "cifar-10", published)
    with pytest.raises(OSError, match=f"did not match its checksum.*put {cifar.ARCHIVE} from"):
        load_dataset("cifar-10")
    checksums = (hashlib.sha256(archive.read_bytes()).hexdigest(),)
    monkeypatch.setitem(download.PUBLISHED, "cifar-10", replace(published, checksums=checksums))
    assert load_dataset("cifar-10").train_images.shape == (10, 32, 32, 3)
    site.stop()
    assert load_dataset("cifar-10").test_labels.tolist() == ["dog", "truck"]
    (cached / cifar.ARCHIVE).write_bytes(archive.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"is damaged.*delete the file"):
        load_dataset("cifar-10")


def test_cache_that_cannot_be_written(site):
    site.cache.parent.write_text("a file")
    with pytest.raises(OSError, match="set SNN_WW_CACHE"):
        load_dataset("mnist")
