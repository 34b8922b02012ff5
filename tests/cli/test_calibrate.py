from pathlib import Path

import numpy as np

from tests.helpers import write

SIZE = 1_500


def retrain(name, seed, handicap=0.0):
    """A classifier that finds the same examples hard as its siblings do."""
    difficulty = np.random.default_rng(0).normal(-3, 2, SIZE)
    wrong = difficulty + handicap + np.random.default_rng(seed).logistic(0, 0.5, SIZE) > 0
    return write(name, "".join("ab"[(index + flip) % 2] + "\n" for index, flip in enumerate(wrong)))


def test_calibrated_rules_pass_retrains_and_block_a_weaker_model(cli):
    write("regress.yaml", "suite: gold.csv\nchecks: checks.yaml\n")
    write("gold.csv", "text,label\n" + "".join(f"t{index},{'ab'[index % 2]}\n" for index in range(SIZE)))
    code, printed = cli("calibrate", *(retrain(f"seed{seed}.txt", seed) for seed in (1, 2, 3)), "-o", "checks.yaml")
    assert (code, "at most about 5% of the time" in printed) == (0, True)
    assert "\nsuite: sha256:" in Path("checks.yaml").read_text()
    assert sum(cli("compare", "seed1.txt", retrain("new.txt", seed))[0] for seed in range(4, 24)) <= 1
    assert cli("compare", "seed1.txt", retrain("new.txt", 4, handicap=0.6))[0] == 1

    assert "same outputs" in cli("calibrate", "seed1.txt", retrain("copy.txt", 1), "-o", "other.yaml")[1]
    assert cli("calibrate", "seed1.txt", "-o", "other.yaml")[0] == 2
    assert not Path("other.yaml").exists()


def test_only_the_starter_rules_are_replaced_unasked(cli):
    gold = write("gold.csv", "text,label\n" + "".join(f"t{index},{'ab'[index % 2]}\n" for index in range(SIZE)))
    calibrate = ("calibrate", retrain("a.txt", 1), retrain("b.txt", 2), "-o")
    cli("init")
    assert [cli(*calibrate, path)[0] for path in (gold, "checks.yaml", "checks.yaml")] == [2, 0, 2]
    assert cli(*calibrate, "checks.yaml", "--force")[0] == 0
    assert gold.read_text().startswith("text,label")
