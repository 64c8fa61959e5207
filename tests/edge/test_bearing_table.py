"""A user's own table of bearings, and a bearing's description in every command."""

import json

import pytest
import soundfile

from hi_edge.config.bearing_table import read_bearing_table
from hi_edge.config.load import load_config
from hi_edge.config.overrides import configure, place_points
from hi_edge.errors import EdgeError
from hi_edge.scoreboard.evaluation import read_cases
from hi_edge.store.records import read_config, write_meta
from hi_edge.store.writer import Store
from hi_inference.bearings import find_bearing, parse_geometry
from hi_inference.models import load_models
from tests.commands import payloads, refusal, run
from tests.strikes import strikes

# Made-up figures: 16 rollers of 11 on a pitch of 70.
GEOMETRY = "16,11,70"
ORDERS = parse_geometry(GEOMETRY)
TABLE = "bearing,BPFO,BPFI,BSF,FTF\nNU 210 ECP,6.743,9.257,3.103,0.421\n6205,3.05,4.95,,\n"
PLANT = """\
bearing_table = "own.csv"
machine = [{name = "fan", rpm = 1500}]

[[point]]
name = "a"
channel = 1
bearing = "SKF NU210"
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "own.csv").write_text(TABLE)
    return tmp_path / "own.csv"


@pytest.fixture
def fan(tmp_path):
    damaged = strikes(ORDERS.lines_hz(1500)["outer_race"], seconds=8)
    soundfile.write(tmp_path / "fan.wav", damaged / 20, 48_000, "PCM_24")
    return tmp_path / "fan.wav"


def is_ours(orders):
    return orders.model_dump() == pytest.approx(ORDERS.model_dump(), abs=2e-3)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffOur bearings\n\nftf;Bsf;Designation;Type;BPFI;bpfo\n0,421;6,206;NU210;x;9,257;6,743",
        "Maker\tPart No.\tOuter race\tInner race\tCage\nSKF\tNU 210\t6.743\t9.257\t0.579\n",
        "Name,BPFO (Hz),BPFO (x RPM),BPFI,2xBSF,Cage,FTF\nNU210,169,6.743,9.257,6.206,PA,.421",
        'Model,d,D,Number of rollers,"Roller diameter, mm",Pitch dia. (mm)\nNU210,50,90,16,11,70\n',
        "bearing;Z;Dw;Dpw;Contact angle [°]\n;;mm;mm;°\n# from the drawing\nNU210;16;11,0;70,0;0\n",
        'bearing,orders,geometry\nNU210,,"16,11,70"\n6205,"3.05,4.95",\nNU-210,,16 11 70\n',
    ],
)
def test_a_table_is_read_as_people_and_makers_write_it(table, text):
    table.write_text(text)
    assert is_ours(find_bearing("nu 210 ecp/c3", read_bearing_table(table)))


@pytest.mark.parametrize("label", ["Total", "Grand total", "Average:"])
def test_a_spreadsheets_total_is_no_bearing(table, label):
    table.write_text(f"{TABLE}{label},9.793,14.207,3.103,0.421\n")
    assert list(read_bearing_table(table)) == ["NU 210 ECP", "6205"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE + "22220,8.2,11.3,,\n", "line 4: BPFO and BPFI add up"),
        (TABLE + "22220,8.2,many,,\n", "line 4: `bpfi` is 'many'"),
        (TABLE + "22220,,,,\n", "line 4: 22220 has neither orders nor"),
        (TABLE + ",8.2,10.8,,\n", "line 4: `bearing` is empty"),
        (TABLE + "nu210ecp,8.2,10.8,,\n", "line 4: nu210ecp has other figures on line 2"),
        ("bearing,z,bd,pd\nNU210,16,70,11\n", "line 2: No bearing has"),
        ("bearing,bore,width\n6205,25,15\n", "no header with a name and either orders"),
        ("bearing,BPFO,BPFI\n", "lists no bearings"),
    ],
)
def test_a_bad_table_is_refused_with_its_row(table, text, cause):
    table.write_text(text)
    with pytest.raises(EdgeError, match=rf"own\.csv.*{cause}"):
        read_bearing_table(table)


def test_the_table_wins_over_ours_and_leaves_the_rest(table):
    config = configure(None, bearing_table=table)
    own, ours = (place_points(config, [1], rpm=900, bearing=name) for name in ("6205-2Z", "6210"))
    assert own.point[0].defect_orders().bpfo == 3.05
    assert ours.point[0].defect_orders() == find_bearing("6210")
    rows = run("hi-edge", "bearings", "--bearing-table", table).stdout.splitlines()
    assert rows[1].startswith("NU 210 ECP")
    assert [row.partition("0.381")[2] for row in rows if "6205" in row] == ["  own.csv, line 3"]


def test_a_marking_that_fits_two_rows_is_refused(table):
    table.write_text("maker,bearing,BPFO,BPFI\nSKF,22220,8.2,10.8\nFAG,22220,7.7,10.3\n")
    config = configure(None, bearing_table=table)
    with pytest.raises(EdgeError, match="could be SKF 22220 or FAG 22220"):
        place_points(config, [1], rpm=900, bearing="22220 E")


def test_a_stored_config_needs_no_table_file(table, tmp_path):
    (tmp_path / "plant.toml").write_text(PLANT)
    with Store(tmp_path / "state", place_points(configure(tmp_path / "plant.toml"), [1])) as store:
        table.unlink()
        with store.reading() as db:
            (point,) = read_config(db).point
    assert point.bearing == "SKF NU210"
    assert is_ours(point.defect_orders())
    with pytest.raises(EdgeError, match=r"bearing table .*own\.csv cannot be read"):
        load_config(tmp_path / "plant.toml")


def test_a_stored_config_with_orders_of_no_bearing_still_opens(tmp_path):
    point = {"name": "a", "channel": 1, "orders": "3.585,5.915,2.357,0.3"}
    with Store(tmp_path, place_points(configure(None), [1])) as store, store.transaction() as db:
        write_meta(db, "config", {"machine": [{"name": "fan", "rpm": 1500}], "point": [point]})
        assert read_config(db).point[0].defect_orders() is None


def test_options_replace_the_configs_table_and_bearing(table, tmp_path):
    (tmp_path / "plant.toml").write_text(PLANT.replace("own.csv", "gone.csv"))
    config = configure(tmp_path / "plant.toml", bearing_table=table)
    assert is_ours(config.point[0].defect_orders())
    assert place_points(config, [1], bearing="6210").point[0].defect_orders().bpfo == 4.093


@pytest.mark.parametrize(
    "line",
    ['geometry = "16, 11, 70, 0°"', "geometry = [16, 11, 70]", "orders = {bpfi=9.257, BPFO=6.743}"],
)
def test_a_config_takes_the_options_forms(table, tmp_path, line):
    (tmp_path / "plant.toml").write_text(PLANT.replace('bearing = "SKF NU210"', line))
    assert is_ours(load_config(tmp_path / "plant.toml").point[0].defect_orders())


def test_a_bearing_in_neither_table_is_named_with_its_line(table, tmp_path):
    (tmp_path / "plant.toml").write_text(PLANT.replace("SKF NU210", "NU 211 ECP"))
    with pytest.raises(EdgeError, match=r"line 7: .*like it: .*NU 210 ECP"):
        load_config(tmp_path / "plant.toml")


@pytest.mark.parametrize("way", [("--geometry", GEOMETRY), ("--bearing", "NU210")])
def test_diagnose_and_replay_name_the_part_of_a_users_bearing(fan, table, way):
    options = (fan, "--rpm", 1500, *way, "--bearing-table", table, "--json")
    assert json.loads(run("hi-edge", "diagnose", *options).stdout)["defect"] == "outer_race"
    events = payloads(run("hi-edge", "replay", *options, "--measure", "1s").stdout, "event")
    assert any(event["kind"] == "defect" and "outer_race" in str(event) for event in events)


def test_run_refuses_two_descriptions_of_a_bearing(tmp_path):
    options = ("--device", "sim", "--state-dir", tmp_path, "--rpm", 900, "--duration", "1s")
    assert "only one of" in refusal("hi-edge", "run", *options, "--geometry", "9", "--orders", "3")


def test_a_list_of_cases_takes_each_description(fan, table, tmp_path):
    (tmp_path / "cases.csv").write_text(
        "file;rpm;bearing;orders;geometry\nfan.wav;1500;NU210;;\n"
        f"fan.wav;1500;;6.743,9.257;\nfan.wav;1500;;;{GEOMETRY}\n"
    )
    entries = read_cases(tmp_path / "cases.csv", load_models([]), [], table)
    assert [is_ours(each.case.config().point[0].defect_orders()) for each in entries] == [True] * 3
