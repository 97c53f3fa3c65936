"""Audiograms as people keep them."""

import pandas as pd
import pytest

from hearsim.base.errors import InputError
from hearsim.periphery import Listener
from hearsim.periphery.audiograms.audiogram import STANDARD_AUDIOGRAMS

LEVELS = {500: 10, 1000: 22.5, 4000: -5}


def read(tmp_path, text, encoding="utf-8", **options):
    (path := tmp_path / "ears.csv").write_bytes(text.encode(encoding))
    return dict(Listener(audiogram={"file": str(path), **options}).audiogram)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("frequency_hz,threshold_db_hl\n500,10\n1000,22.5\n4000,-5\n", {}),
        ("Frequency (kHz);Level (dB HL)\r\n4;-5\r\n0,5;10\r\n1;22,5\r\n", {}),
        ("Audiogram of 3 May\n\nHz\tdB HL\n500\t10\n1000\t22.5\n2000\t\n4000\t-5\n", {}),
        ("Freq,Left,Right\n500,0,10\n1k,0,22.5\n4 kHz,0,-5\n", {"ear": "right"}),
        ("ear,Hz,dB\nL,500,10\nR,500,70\nL,1000,22.5\nL,4000,-5\n", {"ear": "Left"}),
        ('Hz,dB\n500,10\n"1,000",22.5\n"4,000",-5\n', {}),
        ("Hz;dB\n500;10\n1.000;22,5\n4.000;-5\n", {}),
        ("500,1000,4000\n10,22.5,-5\n", {}),
        ("0.5,1,4\n10,22.5,-5\n", {}),
        ("500 Hz,1 kHz,2 kHz,4 kHz\n10 dB,22.5 dB,NA,-5 dB\n", {}),
        (
            "ID,Age,L500,R500,R1000,R4000\n6,50,0,0,0,0\n7,61,80,10,22.5,-5\n",
            {"row": 7, "ear": "right"},
        ),
        ("name,side,500,1000,4000\nAB,left,1,1,1\nAB,right,10,22.5,-5\n", {"ear": "right"}),
        ("subject,Hz,dB HL\na,500,1\nb,500,10\nb,1000,22.5\nb,4000,-5\n", {"row": "b"}),
        ("Hz,AC,BC threshold,UCL (dB HL)\n500,10,0,90\n1000,22.5,0,90\n4000,-5,0,90\n", {}),
        ("Hz,Schwelle (dB),SD (dB)\n500,10,3\n1000,22.5,3\n4000,-5,3\n", {}),
        ("Hz,Right AC masked,Left AC\n500,10,0\n1000,22.5,0\n4000,-5,0\n", {"ear": "right"}),
        ("R500,R1000 masked,R4000,BC500,DPOAE 4000\n10,22.5,-5,0,7\n", {}),
        ("Re500,Li500,Li1000,Li4000\n80,10,22.5,-5\n", {"ear": "left"}),
        ("ID,type,500,1000,4000\nBC,bone,0,0,0\nBC,air,10,22.5,-5\n", {}),
        ("Hz,500,1000,4000\nRight,80,80,80\nLeft,10,22.5,-5\n", {"ear": "left"}),
        ("ID,Side,L500,L1000,L4000\na,no tinnitus,10,22.5,-5\n", {"ear": "left"}),
        ("500,1k0,4_0k\n10,22.5,-5\n", {}),
        ("Hz,AC,AC masked\n500,10,\n1000,5,22.5\n4000,-5,\n", {}),
        ("R500,R1000,R4000,R1000 masked,R500 masked\n10,5,-5,22.5,\n", {}),
        ("R500,R1000,R4000,R1000 masked,R500 masked\n10,22.5,-5,1,0\n", {}),
        ("Hz,dB,Masked\n500,10,no\n1000,22.5,yes\n1000,5,no\n4000,-5,no\n", {}),
        ("Hz,dB,Hearing aid\n500,10,no\n750,0,yes\n1000,22.5,no\n4000,-5,no\n", {}),
        ("Hz,dB,Mode\n500,10,no masking\n1000,22.5,with masking\n4000,-5,no masking\n", {}),
        ("Conduction,air\nBone vibrator,B71\nHz,dB\n500,10\n1000,22.5\n4000,-5\n", {}),
        ("Hz,dB,Aided\n500,10,0\n750,0,1\n1000,22.5,0\n4000,-5,0\n", {}),
        ("Hz,500,1k,4k\nR AC,0,0,0\nL AC,10,22.5,-5\nL BC,0,0,0\n", {"ear": "left"}),
        ("Air,,,Bone,,\n500,1000,4000,500,750,1000\n10,22.5,-5,0,0,0\n", {}),
        ("Conduction,air\nAided,no\nMasking,on\nHz,dB\n500,10\n1000,22.5\n4000,-5\n", {}),
        ("Air and bone conduction\n500,1k,4k,BC500\n10,22.5,-5,0\n", {}),
        ("ID,500,1k,4k,Notes\na,10,22.5,-5,bone not tested\n", {}),
        ("ID,Hz,dB\nRené,500,10\nRene\u0301,1000,22.5\nRené\u00a0,4000,-5\n", {}),
        ("ID,500,1k,4k\nb,0,0,0\nRené\u00a0M,10,22.5,-5\n", {"row": "rene\u0301 m"}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_layouts(tmp_path, text, options, encoding):
    assert read(tmp_path, text, encoding, **options) == LEVELS


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Hz,Left,Right\n500,0,10\n", {}, "is required: .* has left and right"),
        ("Hz,dB\n500,10\n", {"ear": "left"}, "no ears marked"),
        ("ID,500,1000,4000\na,1,1,1\nb,1,1,1\n", {}, "is required: .* audiograms of a, b"),
        ("ID,500,1000,4000\na,1,1,1\n", {"row": "c"}, "has no 'c'"),
        ("ID,500,1000,4000\na,1,1,1\na,2,2,2\n", {}, "row 3.*500 Hz is given twice"),
        ("Hz,dB\n500,10\n1000,145\n", {}, "row 3.*145 dB HL is outside -30 to 130"),
        ("Hz,dB\n500,10\n1000,ten\n", {}, "row 3.*ten"),
        ("Hz,dB\n0.5,10\n", {}, "0.5 Hz is outside"),
        ("Hz,dB\n500,10\n,20\n", {}, "frequency is missing"),
        ("Hz,dB\n500,\n", {}, "no thresholds"),
        ("Hz,dB SPL\n500,10\n", {}, "in dB SPL, and these must be in dB HL"),
        ("Hz,dB\n500,NR\n", {}, "no_response_db_hl"),
        ("Hz,dB\n500,>120\n", {"no_response_db_hl": 110}, "above `no_response_db_hl`"),
        ("Hz,air dB,bone dB\n500,40,10\n1000,x,10\n", {}, "'air dB'"),
        ("500,1000,500.1,1000.1\n10,10,60,60\n", {}, "which ear or test the column '500.1'"),
        ("O500,O1000,X500,X1000\n10,10,60,60\n", {}, "which ear or test the column 'O500'"),
        ("Hz,Mean,SD (dB)\n500,40,5\n", {}, "needs one column of thresholds"),
        ("Hz,Result,Noise level\n500,40,70\n", {}, "needs one column of thresholds"),
        ("Hz,BC threshold\n500,10\n", {}, "needs one column of thresholds"),
        ("ID,test,500,1000\na,UCL,90,90\n", {}, "no unaided air conduction"),
        ("Hz,threshold,unit\n500,10,dB SPL\n", {}, "in dB SPL, and these must be in dB HL"),
        ("Hz,threshold (dB re 20 µPa)\n500,10\n", {}, "in dB SPL, and these must be in dB HL"),
        ("Hz,dB\n500,10\n1000,99\n4000,25\n", {}, "row 3.*code for a missing value"),
        ("Hz,dB\n500,10\n1000,-9\n4000,25\n", {}, "row 3.*code for a missing value"),
        ("Hz,dB\n500,11\n1000,888\n", {}, "row 3.*code for a missing value"),
        ("Hz,dB,Type\n500,10,AC\n1000,0,QQ\n", {}, "row 3.*expected air or bone"),
        ("Hz,dB\n500,666\n", {}, "no_response_db_hl"),
        ("RightBC 500,RightBC 1000\n10,10\n", {}, "no unaided air conduction"),
        ("Hz,dB,Conduction\n500,10,1\n1000,0,2\n", {}, "expected air or bone"),
        ("ID,type,500,1k\na,AC,5,5\nb,BC,5,5\n", {"row": "b"}, "no thresholds for 'b'"),
        ("ID,Hz,dB\nab,500,5\nAB,1000,5\n", {}, "differ only in letter case"),
        ("Hz,dB re HL\n500,10\n", {"ear": "right"}, "no ears marked"),
    ],
)
def test_faults_name_file_place_and_cause(tmp_path, text, options, message):
    with pytest.raises((ValueError, InputError), match=message) as caught:
        read(tmp_path, text, **options)
    assert "ears.csv" in str(caught.value)


@pytest.mark.parametrize(
    "title",
    [
        "Conduction,bone",
        "BC thresholds",
        "Transducer,B-71",
        "Knochenleitung",
        "Aided,yes",
        "UCL",
        "Conduction,B",
        "Conduction,bone\nAir temperature,20",
        "Masking,no\nWith hearing aids",
    ],
)
def test_a_title_that_names_another_test_is_refused(tmp_path, title):
    with pytest.raises(ValueError, match="needs unaided air conduction"):
        read(tmp_path, f"{title}\nLevel/dB,Frequency/Hz,Earside\n10,1000,right\n15,2000,right\n")


def test_a_sheet_of_bone_conduction_is_refused(tmp_path):
    pd.DataFrame([LEVELS]).to_excel(path := tmp_path / "a.xlsx", sheet_name="Bone", index=False)
    with pytest.raises(ValueError, match="holds bone conduction"):
        Listener(audiogram=path)


@pytest.mark.parametrize("column", ["Conduction", "Pathway", "Kurve"])
@pytest.mark.parametrize(
    ("air", "other"),
    [("air", "Bone masked"), ("ACU", "BCM"), ("LL", "KL"), ("A/C", "B/C"), ("aérienne", "ósea")],
)
def test_rows_of_other_tests_are_left_out_under_any_heading(tmp_path, column, air, other):
    rows = "".join(f"{air},{hz},{db}\n" for hz, db in LEVELS.items())
    assert read(tmp_path, f"{column},Hz,dB\n{rows}{other},2000,0\n") == LEVELS


@pytest.mark.parametrize(
    "heading", ["{Ear}{test} {hz}", "{e}{test}{hz}", "{test}{e}_{hz}Hz", "{hz}{Ear}Ear{test}"]
)
def test_headings_whose_words_are_run_together(tmp_path, heading):
    cells = {
        heading.format(Ear=ear, e=ear[0], test=test, hz=hz): db + shift
        for ear, test, shift in (("Right", "AC", 30), ("Left", "AC", 0), ("Left", "BC", -5))
        for hz, db in LEVELS.items()
    }
    assert read(tmp_path, pd.DataFrame([cells]).to_csv(index=False), ear="left") == LEVELS


def test_nhanes_with_its_codes_and_retests(tmp_path):
    text = (
        "SEQN,AUAEXSTS,AUXU1K1R,AUXU500R,AUXU1K2R,AUXU2KR,AUXU4KR,AUXU8KR,AUXU2KL,AUXR5CR,AUXR2KR\n"
        "7.0,1,5.397605e-79,10,5,20,888,666.0,60,,45\n8.0,3,,,,,,,,,\n"
    )
    found = read(tmp_path, text, row=7, ear="right", no_response_db_hl=110)
    assert found == {500: 10, 1000: 0, 2000: 45, 8000: 110}
    assert read(tmp_path, text.lower(), row=7, ear="left") == {2000: 60}


def test_no_response_takes_the_stated_level(tmp_path):
    found = read(tmp_path, "Hz,dB\n500,90\n1000,>110\n4000,NR\n", no_response_db_hl=120)
    assert found == {500: 90, 1000: 120, 4000: 120}


@pytest.mark.parametrize(
    ("audiogram", "message"),
    [
        ({1000: 131}, "outside -30 to 130"),
        ({1: 20}, "1 Hz is outside"),
        ({1000: float("nan")}, "finite"),
        ({}, "at least one threshold"),
        ("N8", "neither a file nor a standard audiogram"),
        (40, "expected dB HL by frequency"),
    ],
)
def test_bad_audiograms(audiogram, message):
    with pytest.raises(ValueError, match=message):
        Listener(audiogram=audiogram)


def test_interpolated_on_log_frequency_with_level_edges():
    listener = Listener(audiogram={500: -10, 2000: 50})
    assert listener.hearing_loss_db([125, 1000, 20_000]) == pytest.approx([0, 20, 50])


def test_key_follows_the_values_and_not_their_source(tmp_path):
    (path := tmp_path / "a.csv").write_text("500,1000,4000\n10,22.5,-5\n")
    assert Listener(audiogram=path).content_key == Listener(audiogram=LEVELS).content_key
    path.write_text("500,1000,4000\n10,22.5,0\n")
    assert Listener(audiogram=path).audiogram[4000] == 0


def test_standard_audiograms_are_the_published_ones(data):
    path = data / "human/bisgaard2010_standard_audiograms.csv"
    assert set(pd.read_csv(path).audiogram) == set(STANDARD_AUDIOGRAMS)
    for name, rows in pd.read_csv(path).groupby("audiogram"):
        expected = dict(zip(rows.frequency_hz, rows.threshold_db_hl, strict=True))
        assert dict(Listener(audiogram=name).audiogram) == expected
        assert dict(Listener(audiogram={"file": path, "row": name}).audiogram) == expected


def test_real_long_file(data):
    path = data / "human/osses2024_audiograms.csv"
    for (name, ear), rows in pd.read_csv(path).groupby(["listener", "ear"]):
        found = Listener(audiogram={"file": path, "row": name, "ear": ear}).audiogram
        assert dict(found) == dict(zip(rows.frequency_hz, rows.threshold_db_hl, strict=True))


def test_real_wide_file(data):
    path = data / "native/audiogram/aud_data.csv"
    for person, row in pd.read_csv(path, index_col="ID").iterrows():
        for ear in ("left", "right"):
            expected = {int(k[1:]): v for k, v in row.items() if k[0] == ear[0].upper()}
            assert (
                Listener(audiogram={"file": path, "row": person, "ear": ear}).audiogram == expected
            )


def test_real_spreadsheet(data):
    path = data / "native/audiogram/comparison_aud.xlsx"
    for person, row in pd.read_excel(path, index_col=0, engine="openpyxl").iterrows():
        assert Listener(audiogram={"file": path, "row": person}).audiogram == row.to_dict()


def test_real_audiometer_export(data):
    path = data / "native/audiogram/aud_001.xml"
    left, right = (
        Listener(audiogram={"file": path, "ear": e}).audiogram for e in ("left", "right")
    )
    assert (len(left), left[125], left[1500], left[16_000]) == (15, 5, 10, 40)
    assert (len(right), right[1500], right[10_000], right[16_000]) == (14, 0, -10, 25)


def export(tmp_path, **curves):
    """Points by kind of conduction: frequency, then status and level unmasked and masked."""
    tags = ("Frequency", "StatusUT", "IntensityUT", "StatusMT", "IntensityMT")
    text = ""
    for conduction, points in curves.items():
        text += "<Measured><Tone><Earside>Left</Earside><THCondidtion>Unaided</THCondidtion>"
        text += f"<ConductionTypes>{conduction}</ConductionTypes>"
        text += "<Measurementtype>HL</Measurementtype>"
        for point in points:
            cells = (f"<{tag}>{value}</{tag}>" for tag, value in zip(tags, point, strict=False))
            text += f"<TonePoint>{''.join(cells)}</TonePoint>"
        text += "</Tone></Measured>"
    (path := tmp_path / "export.xml").write_text(f"<SaData>{text}</SaData>")
    return path


def test_export_gives_air_conduction_masked_where_it_can(tmp_path):
    air = [(500, "Heard", 40, "Heard", 60), (1000, "Undefined", -9), (2000, "NotHeard", 100)]
    path = export(tmp_path, AC=air, BC=[(500, "Heard", 0)])
    found = Listener(audiogram={"file": path, "no_response_db_hl": 110}).audiogram
    assert found == {500: 60, 2000: 110}
    with pytest.raises(ValueError, match="means no response"):
        Listener(audiogram=path)


def test_bad_exports(tmp_path):
    with pytest.raises(ValueError, match=r"export\.xml has no unaided air-conduction"):
        Listener(audiogram=export(tmp_path, BC=[(500, "Heard", 0)]))
    with pytest.raises(ValueError, match="not 'Doubtful'"):
        Listener(audiogram=(path := export(tmp_path, AC=[(500, "Doubtful", 0)])))
    path.write_text("<SaData>")
    with pytest.raises(ValueError, match="not XML that can be read"):
        Listener(audiogram=path)
