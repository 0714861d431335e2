"""Published data sets, downloaded once into the user's cache and checked at every use."""

import hashlib
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from snn_ww.data import cifar
from snn_ww.data.idx import parse_idx, read_content
from snn_ww.support.files import cache_folder

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


@dataclass(frozen=True)
class Published:
    """Where a data set's files are, and the SHA-256 of each.

    That of an IDX file is taken once it is unzipped, since copies are often gzipped anew.
    """

    mirrors: tuple[str, ...]
    checksums: tuple[str, ...]
    files: tuple[str, ...] = tuple(f"{file}.gz" for file in FILES)


PUBLISHED = {
    "mnist": Published(
        mirrors=(
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ),
        checksums=(
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "fashion-mnist": Published(
        mirrors=(
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        checksums=(
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
    "cifar-10": Published(
        mirrors=("https://www.cs.toronto.edu/~kriz/",),
        checksums=("c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",),
        files=(cifar.ARCHIVE,),
    ),
}


def fetch(name: str) -> list[np.ndarray]:
    """Return the training images and labels, and then the test ones. Download what is missing."""
    published, folder = PUBLISHED[name], cache_folder() / name
    arrays = []
    for file, checksum in zip(published.files, published.checksums, strict=True):
        path = folder / file
        if path.stem in FILES and path.with_suffix("").is_file():
            path = path.with_suffix("")
        if not path.exists():
            _download(name, path, checksum)
        try:
            arrays += _read_checked(path, checksum)
        except ValueError as error:
            raise ValueError(f"{error}; delete the file to download it again") from error
    return arrays


def _read_checked(path: Path, checksum: str) -> list[np.ndarray]:
    if path.name == cifar.ARCHIVE:
        _check(path, path.read_bytes(), checksum)
        return [array for part in cifar.read_cifar(path).values() for array in part]
    content = read_content(path)
    _check(path, content.data, checksum)
    array = parse_idx(content, path)
    return [array.astype(np.int64) if "labels" in path.name else array]


def _check(path: Path, content: bytes | memoryview, checksum: str) -> None:
    found = hashlib.sha256(content).hexdigest()
    if found != checksum:
        raise ValueError(
            f"{path} is damaged: expected content with SHA-256 {checksum[:12]}, got {found[:12]}"
        )


def _download(name: str, path: Path, checksum: str) -> None:
    """Put the file at `path`, whole and checked or not at all, so two runs may do it at once."""
    import pooch

    mirrors, files = PUBLISHED[name].mirrors, PUBLISHED[name].files
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=path.parent, prefix=".download-")
    except OSError as error:
        raise OSError(
            f"cannot write to the cache {path.parent} ({error.strerror}); "
            "set SNN_WW_CACHE to a folder that can be written to"
        ) from error
    causes = []
    with scratch:
        partial = Path(scratch.name, path.name)
        for mirror in mirrors:
            downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=20)
            try:
                downloader(mirror + path.name, str(partial), None)
                _read_checked(partial, checksum)
            except OSError as error:
                causes.append(error.strerror or type(error).__name__)
            except ValueError:
                causes.append("the content did not match its checksum")
            else:
                partial.replace(path)
                return
    raise OSError(
        f"cannot download {name} ({', '.join(dict.fromkeys(causes))}); "
        f"put {', '.join(files)} from {mirrors[0]} into {path.parent}"
    )
