from hearsim.report.methods.merging import merged


def test_numbers_that_differ_are_listed_and_those_that_follow_the_variable_are_x():
    variants = [
        ({"level": level, "gap": gap}, f"A gap of {gap} ms at {level} dB lost {100 * gap} %")
        for level in (60, 40)
        for gap in (2, 8)
    ]
    assert merged(variants, {"gap": "x"}) == "A gap of x ms at 40 or 60 dB lost 100x %"


def test_a_number_that_is_derived_from_the_variable_is_not_given_as_fixed():
    variants = [({"gap": gap}, f"The sound lasted {gap + 100} ms") for gap in (2, 8)]
    assert merged(variants, {"gap": "x"}) == "The sound lasted a function of x in ms"


def test_many_numbers_become_a_range():
    variants = [({"hz": hz}, f"A tone of {hz:,} Hz") for hz in range(10_000, 12_100, 100)]
    assert merged(variants) == "A tone of between 10,000 and 12,000 Hz"


def test_numbers_that_go_together_stay_together():
    variants = [
        ({"band": name}, f"The band ran from {low} to {2 * low} Hz")
        for name, low in (("a", 100), ("b", 400))
    ]
    assert merged(variants) == (
        "Where “band” was “a”, the band ran from 100 to 200 Hz. "
        "Where “band” was “b”, the band ran from 400 to 800 Hz"
    )


def test_a_sentence_that_holds_for_some_cells_says_for_which():
    variants = [
        ({"masker": "n"}, "The signal was soft. The masker was noise. It was white. Both ended"),
        ({"masker": "b"}, "The signal was soft. The masker was babble. It was loud. Both ended"),
    ]
    assert merged(variants) == (
        "The signal was soft. Where “masker” was “n”, the masker was noise; it was white. "
        "Where “masker” was “b”, the masker was babble; it was loud. Both ended"
    )


def test_like_sentences_about_different_sounds_are_not_mixed_up():
    variants = [
        ({"late": "s"}, "The signal was a tone. It was 5 ms late. The masker was noise"),
        ({"late": "m"}, "The signal was a tone. The masker was noise. It was 9 ms late"),
    ]
    assert merged(variants) == (
        "The signal was a tone. Where “late” was “s”, it was 5 ms late. "
        "The masker was noise. Where “late” was “m”, it was 9 ms late"
    )


def test_names_are_left_as_they_are():
    variants = [({"n": name}, f"The file was “Dr. No {name}”") for name in "12"]
    assert "“Dr. No 1”" in merged(variants)
    assert "“Dr. No 2”" in merged(variants)
