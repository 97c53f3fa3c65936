import pandas as pd
import pytest

from hearsim.analysis.human.published import catalogue, published

# The file of each bundled dataset, and its column of thresholds.
SOURCES = {
    "schneider1999": ("schneider1999_gap_detection", "gap_threshold_ms"),
    "musiek2005": ("musiek2005_gaps_in_noise", "gap_threshold_ms"),
    "jesteadt1977": ("jesteadt1977_intensity_discrimination_fit", "delta_l_db"),
    "moore1973": ("moore1973_frequency_discrimination", "weber_fraction"),
    "vandepar1999": ("vandepar1999_tone_in_noise", "threshold_snr_db"),
    "moore1990": ("moore1990_notched_noise_100hz", "threshold_db_spl"),
    "forward_masking2008": ("jasa2008_growth_of_forward_masking", "threshold_db_spl"),
    "haro2020": ("haro2020_digits_in_noise", "snr_db"),
    "saddler2024": ("saddler2024_words_in_noise", None),
    "jorgensen2011": ("jorgensen2011_srt_reverberation", "srt_shift_db"),
    "brughera2013": ("brughera2013_itd_threshold", "itd_threshold_us"),
    "iso389_8": ("iso389_8_hda200_retspl", "threshold_db_spl"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_bundled_figures_are_their_sources(data, name):
    file, threshold = SOURCES[name]
    source = pd.read_csv(data / "human" / f"{file}.csv", dtype={"listener": str})
    source = source.rename(
        columns={threshold: "threshold", "n_listeners": "listeners", "sd_db": "sd"}
    )
    if name == "vandepar1999":
        source = source[source.condition == "N0S0"]
    if name == "saddler2024":
        scores = source.groupby(["masker", "snr_db"]).proportion_correct
        source = scores.agg(p_correct="mean", sd="std", listeners="size").reset_index()
    dataset = published(name)
    columns = [column for column in source if column in dataset.rows]
    assert set(dataset.cell_columns) < set(columns)
    ours, theirs = (
        t[columns].sort_values(columns, ignore_index=True) for t in (dataset.rows, source)
    )
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=0, atol=5.1e-5)


@pytest.mark.parametrize("name", catalogue())
def test_each_dataset_says_where_it_is_from(name):
    dataset = published(name)
    assert dataset.citation
    assert dataset.caveat
