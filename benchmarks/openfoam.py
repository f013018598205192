"""Runs Debian's OpenFOAM: apt-get install openfoam openfoam-examples"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

SHOCK_TUBE = Path("/usr/share/doc/openfoam-examples/examples/compressible/rhoCentralFoam/shockTube")


def foam(command, case):
    environment = {"WM_PROJECT_DIR": "/usr/share/openfoam", **os.environ}
    return subprocess.run(command, cwd=case, env=environment, check=True, capture_output=True, text=True).stdout


def _edit(path, pattern, text):
    path.write_text(re.sub(pattern, text, path.read_text(), flags=re.M))


def central_updates_per_second(shape, steps=12):
    """rhoCentralFoam on its shock tube, widened to a box of `shape` cells: one gas, no viscosity, one stage a step."""
    with tempfile.TemporaryDirectory() as folder:
        case = Path(shutil.copytree(SHOCK_TUBE, Path(folder) / "case"))
        shutil.copytree(case / "0.orig", case / "0", dirs_exist_ok=True)
        _edit(case / "system/blockMeshDict", r"\(\d+ 1 1\) simple", "({2} {0} {1}) simple".format(*shape))
        _edit(case / "system/blockMeshDict", r"type\s+empty", "type patch")
        for field in (case / "0").iterdir():
            _edit(field, r"type\s+empty", "type zeroGradient")
        for name, value in (("adjustTimeStep", "no"), ("deltaT", 1e-6), ("endTime", steps * 1e-6)):
            _edit(case / "system/controlDict", rf"^{name}\s.*;", f"{name} {value};")
        *_, log = (foam(command, case) for command in ("blockMesh", "setFields", "rhoCentralFoam"))
    seconds = [float(one) for one in re.findall(r"ExecutionTime = ([\d.]+)", log)]
    return shape[0] * shape[1] * shape[2] * (len(seconds) - 2) / (seconds[-1] - seconds[1])
