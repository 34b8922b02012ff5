import subprocess
import sys

import pytest

PROGRAM = """
import sys
before = set(sys.modules)
from regress.cli import COMMANDS, run
assert not any(run([*command, "--help"]) for command in [[], *zip(COMMANDS)])
print(*sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names), file=sys.stderr)
"""


def test_help_waits_for_no_library_but_click():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stderr.split() == ["click", "regress"]


@pytest.mark.parametrize("share", ["5", "0.05", "0%", "51%", "nan%", "1.2.3%", "%"])
def test_a_share_needs_its_sign_and_its_range(cli, share):
    code, printed = cli("calibrate", "a", "b", "-o", "checks.yaml", "--false-blocks", share)
    assert (code, "from 0.1% to 50%" in printed) == (2, True)
