"""What surrounds every command: one line on stderr for whatever a user can put right."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from tempfile import TemporaryDirectory

import typer


@contextmanager
def guarded() -> Iterator[None]:
    try:
        with _cache_for_compiled_code(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            yield
    except BrokenPipeError:
        raise  # Typer ends quietly when a reader such as `head` has had enough.
    except BaseException as error:
        if _is_interrupt(error):
            message, status = "interrupted", 130
        elif isinstance(error, ValueError | OSError | MemoryError):  # NotFittedError is the first
            message, status = f"error: {_describe(error)}", 1
        else:
            raise
        line = ". ".join([message, *getattr(error, "__notes__", ())])
        typer.echo(f"snn-ww: {' '.join(line.splitlines())}", err=True)
        raise typer.Exit(status) from error


def _show_warning(message: Warning | str, *where: object, **more: object) -> None:
    typer.echo(f"snn-ww: warning: {message}", err=True)


def _is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C that arrives during a compiled loop comes wrapped in SystemError."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".rstrip(". ")
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


@contextmanager
def _cache_for_compiled_code() -> Iterator[None]:
    """Numba refuses to start if it can write neither beside the package nor in the user's home."""
    with ExitStack() as stack:
        try:
            import_module("snn_ww.network.retina")
        except RuntimeError:
            os.environ["NUMBA_CACHE_DIR"] = stack.enter_context(TemporaryDirectory())
            import_module("numba.core.config").reload_config()
        yield
