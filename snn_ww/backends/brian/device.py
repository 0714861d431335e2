"""Brian2's standalone device, made safe to use beside other threads."""

import subprocess
from pathlib import Path
from typing import Any

from brian2.devices.cpp_standalone.device import CPPStandaloneDevice

from snn_ww.backends.brian import b2


class StandaloneDevice(CPPStandaloneDevice):
    """Builds and runs in child processes that have their own working folder and output.

    Brian2 itself moves the whole process into the build folder and silences its output. What
    another thread saved or printed in the meantime would be lost.
    """

    def compile_source(self, directory: str, *_: Any) -> None:
        command = ["make", *b2.prefs["devices.cpp_standalone.extra_make_args_unix"]]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"Brian2's generated code did not compile:\n{result.stderr}")

    def run(self, directory: str, results_directory: str, *rest: Any) -> None:
        # Brian2 stays in the working folder, and a shell goes to that of the program.
        self.results_dir = f"{Path(directory, results_directory)}/"
        program = ["sh", "-c", 'cd "$0" && exec ./main "$@"', directory]
        name = "devices.cpp_standalone.run_cmd_unix"
        before, b2.prefs[name] = b2.prefs[name], program
        try:
            super().run(".", None, *rest)
        finally:
            b2.prefs[name] = before
