"""Brian2's standalone device, made safe to use beside other threads."""

import subprocess
from pathlib import Path
from typing import Any

from brian2.devices.cpp_standalone.device import CPPStandaloneDevice

from snn_ww.backends.brian import b2

DURATION = "SNN_WW_SECONDS"
"""The variable of the environment from which a program for reruns takes its duration."""


class StandaloneDevice(CPPStandaloneDevice):
    """Builds and runs in child processes that have their own working folder and output.

    Brian2 itself moves the whole process into the build folder and silences its output. What
    another thread saved or printed in the meantime would be lost.
    """

    def leave_duration_open(self) -> None:
        """Have the run that has just been declared last as long as `DURATION` says."""
        [(network, lines)] = (what for task, what in self.main_queue if task == "run_network")
        call = f"{network.name}.run("
        [place] = (index for index, line in enumerate(lines) if line.startswith(call))
        lines[place] = f'{call}atof(getenv("{DURATION}")),{lines[place].partition(",")[2]}'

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
