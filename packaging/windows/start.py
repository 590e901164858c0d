"""What Bayeside.exe runs, in the folder that it keeps for caches and the log."""

import os
from pathlib import Path

# Python ignores the settings of another installation, but these libraries would not.
FOREIGN = ("CONDA", "JOBLIB_", "LOKY_", "MATPLOTLIB", "MPL", "NPY_", "NUMBA_", "PYTHON")

if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        del os.environ[name]
    # Outside the program's folder, which may be read-only and will be replaced.
    os.environ["NUMBA_CACHE_DIR"] = str(Path.cwd() / "numba")
    os.environ["MPLCONFIGDIR"] = str(Path.cwd() / "matplotlib")

    from bayeside.cli import main

    raise SystemExit(main(["app"]))
