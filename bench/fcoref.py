"""F-coref, in an environment of its own, since it needs an older transformers: python bench/fcoref.py sets it up."""

import os
import subprocess
import sys
import threading
import venv
from importlib.metadata import version
from pathlib import Path

from processes import Worker, proc_mib, resident_mib, run_command

REQUIREMENTS = ["fastcoref==2.1.6", "transformers==4.57.6", "datasets<4"]
HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "streamcoref-bench", "fastcoref-2.1.6")
PYTHON, WEIGHTS = HOME / "bin" / "python", HOME / "weights"
INSTALLED, DESCRIPTION = HOME / "installed.txt", HOME / "weights.txt"
SIDE = Path(__file__).with_name("fcoref_side.py")


def prepare():
    """Installs it once, on our version of torch. Returns the words that say which weights it has."""
    requirements = [*REQUIREMENTS, f"torch=={version('torch').partition('+')[0]}"]
    if not INSTALLED.exists() or INSTALLED.read_text().split() != requirements:
        print(f"installing fastcoref in {HOME}", file=sys.stderr)
        venv.create(HOME, symlinks=True, with_pip=True)
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *requirements], check=True)
        INSTALLED.write_text("\n".join(requirements))
    if not DESCRIPTION.exists():
        subprocess.run([PYTHON, SIDE, "fetch", WEIGHTS, DESCRIPTION], check=True)
    return DESCRIPTION.read_text()


def cold_start():
    """Seconds for a new process to import fastcoref and load the model."""
    return run_command(PYTHON, SIDE, "load", WEIGHTS)[0]


class FCoref(Worker):
    """Its memory grows with the square of a document's length, so it is stopped at a cap, or before the machine's."""

    def __init__(self, threads, cap_mib=float("inf")):
        self.cap_mib = min(cap_mib, 0.9 * proc_mib("MemAvailable", "meminfo"))
        super().__init__("fcoref_side:Timer", str(WEIGHTS), threads, python=PYTHON)

    def seconds_under_cap(self, text):
        """None if the document took it past the cap, which ends the process."""
        done, capped = threading.Event(), threading.Event()

        def watch():
            while not done.wait(0.05):
                if resident_mib(self.pid) > self.cap_mib:
                    capped.set()
                    self.process.kill()
                    return

        threading.Thread(target=watch, daemon=True).start()
        try:
            return self.call("seconds", [text])
        except subprocess.CalledProcessError:
            if not capped.is_set():
                raise
            return None
        finally:
            done.set()


if __name__ == "__main__":
    print(prepare())
