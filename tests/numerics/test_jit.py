"""The cache of compiled kernels."""

import os
import subprocess
import sys
from pathlib import Path

from sweep.numerics import jit, resample

KERNEL = """
from sweep.numerics.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21))
"""


def run(folder, **variables):
    (folder / "mine.py").write_text(KERNEL)
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, folder / "mine.py"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_a_kernel_runs_where_no_cache_folder_is_writable(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # Not even root can make a folder where a file is.
    assert run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "42\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_different_processors_share_no_cache_file(tmp_path):
    assert run(tmp_path) == run(tmp_path, NUMBA_CPU_NAME="generic") == "42\n"
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


def test_a_kernel_depends_on_the_files_that_it_uses_and_no_others():
    def used(module):
        return {file.stem for file in jit._sources(Path(resample.__file__).with_stem(module))}

    assert used("inversion") == {"inversion", "simd", "jit"}
    assert used("selection") == {"selection", "jit"}


def test_only_a_first_run_says_that_it_compiles_and_loads_the_compiler(tmp_path):
    script = (
        "import sys, numpy; from sweep.numerics import logf; df = numpy.ones(1);"
        "print(logf.windows(df, df, 9.0), logf.reach(1.0, 1.0, 9.0), 'numba.np.arraymath' in sys.modules)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
    assert first.stdout.endswith("True\n")
    assert first.stdout.replace("True", "False") == second.stdout
