"""The first seeds of each fuzzer. What longer runs found has tests of its own, beside those of its parser."""

import random

import pytest
from fuzzing import TARGETS

SEEDS = {"numbers": 200, "dates": 300, "basket_lines": 60, "settings": 60, "kin_files": 100}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_reads_or_refuses(name, tmp_path):
    for seed in range(SEEDS[name]):
        TARGETS[name](random.Random(seed), tmp_path)
