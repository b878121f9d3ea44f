"""Runs outside any sandbox, to leave matplotlib's list of fonts in the folder that it is given."""

import importlib
import os
import shutil
import sys
import tempfile


def main(folder: str) -> None:
    os.umask(0o022)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(folder.rstrip("/"))) as scratch:
        # With an empty home, it finds only the fonts that a sandbox can see as well.
        os.chdir(scratch)
        os.environ.clear()
        os.environ.update(HOME=scratch, MPLCONFIGDIR=scratch, PATH=os.defpath)
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        importlib.import_module("matplotlib.font_manager")

        for name in os.listdir(scratch):
            if name.startswith("fontlist") and name.endswith(".json"):
                shutil.move(name, folder)


main(sys.argv[1])
