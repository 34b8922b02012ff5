"""Outputs that are not plain files."""

import os
from pathlib import Path

import pytest

from regress.errors import InputError
from regress.files import refuse_unless_file
from tests.faults import jobs


def test_a_pipe_is_not_replaced_by_a_file(cli):
    os.mkfifo("pipe")
    code, printed = cli(*jobs.predict(), "-o", "pipe")
    assert (code, "a device or a pipe" in printed, Path("pipe").is_fifo()) == (2, True, True)


def test_the_standard_output_is_no_file_even_when_it_goes_to_one(capfd):
    with pytest.raises(InputError, match="a device or a pipe"):
        refuse_unless_file(Path("/dev/stdout"))
