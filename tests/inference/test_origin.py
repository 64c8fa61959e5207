from hi_inference.origin import FaultyPoint, likely_source


def test_the_first_to_rise_is_the_source_though_a_neighbour_is_a_little_louder():
    assert likely_source({"a": FaultyPoint(50, 8), "b": FaultyPoint(10, 6)}) == "b"


def test_a_clearly_worse_point_takes_over():
    assert likely_source({"a": FaultyPoint(50, 10), "b": FaultyPoint(10, 6)}) == "a"


def test_of_two_that_rise_together_the_worse_is_the_source():
    assert likely_source({"a": FaultyPoint(10, 7), "b": FaultyPoint(10, 8)}) == "b"


def test_without_severities_the_onset_decides():
    assert likely_source({"a": FaultyPoint(50, None), "b": FaultyPoint(10, None)}) == "b"
