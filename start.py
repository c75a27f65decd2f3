"""Opens the chapters in JupyterLab. Run it as `python start.py`; any arguments go to JupyterLab.

The first run installs what the chapters need into the folder `.venv` beside this file.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
REQUIREMENTS = ROOT / "book" / "requirements.txt"
INSTALLED = ENVIRONMENT / "installed.txt"


def install() -> None:
    # The environment holds full paths, so it needs mending if the folder has moved.
    wanted = f"{ROOT}\n{REQUIREMENTS.read_text(encoding='utf-8')}"
    if INSTALLED.exists() and INSTALLED.read_text(encoding="utf-8") == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--no-compile", "-r", REQUIREMENTS], cwd=ROOT):
        sys.exit("The installation failed, for the reason that pip gives above. Mend that, and run this again.")
    INSTALLED.write_text(wanted, encoding="utf-8")


def open_lab(arguments: list[str]) -> int:
    lab = subprocess.Popen([PYTHON, "-m", "jupyterlab", *arguments], cwd=ROOT / "book")
    while True:
        try:
            return lab.wait()
        except KeyboardInterrupt:  # JupyterLab gets it too, and asks whether to shut down
            continue


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"gmlvq needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    install()
    sys.exit(open_lab(sys.argv[1:]))
