"""An example of the pytest plugin. Copy it into your tests and run, with your own files:

    pytest checks --regress --regress-old old.pt --regress-new new.pt --regress-suite suite

`--regress` adds a test for each rule. The fixtures are for whatever rules cannot say. Each model runs once.
"""


def test_the_update_fixes_at_least_as_much_as_it_breaks(regress_result):
    for name, metric in regress_result.metrics.items():
        assert metric.positive_flips >= metric.negative_flips, name


def test_no_slice_regressed(regress_result):
    assert [f"{one.field}={one.value}" for one in regress_result.slices if one.regressed] == []
