import subprocess
import sys

import pytest

from tests.helpers import ROOT


@pytest.mark.slow
def test_every_benchmark_finds_what_it_imports():
    """They need outside data, so nothing else notices when a name that they use is gone."""
    folder = ROOT / "benchmarks"
    program = "import " + ", ".join(script.stem for script in folder.glob("*.py"))
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
