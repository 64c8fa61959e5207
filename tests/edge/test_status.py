import pytest

from hi_edge.fleet import table
from hi_edge.judging import concern
from hi_edge.judging.detector import detectors
from hi_edge.judging.point import Episode, Life, PointState
from hi_edge.messages import FAULT_KINDS, Reading, utc
from hi_edge.status.conclusion import conclusion
from hi_edge.status.explanation import explained
from hi_edge.status.point import SPEED_FAULT, WRONG_SPEED
from hi_inference.parts import PARTS
from hi_inference.verdicts import HEALTHY

START = 1.7e9


def state(*episodes, source=None, clear_from=START - 1):
    """Each episode is a kind, a subject and the seconds after the start at which it began."""
    raised = [
        Episode(kind=kind, subject=subject, id="1", since=START + after_s, summary="Unplugged.")
        for kind, subject, after_s in episodes
    ]
    unknown = {"cause": "unknown"}
    raised = [e.model_copy(update=unknown) if e.kind == "vibration" else e for e in raised]
    return PointState(episodes=raised, source=source, life=Life(clear_from=clear_from))


def reading(**fields):
    fields = {"state": "running", "hi": 1} | fields
    return Reading(time=utc(START), point="a", measurement=0, level_db=0, **fields)


def judged(states, live=True, **fields):
    readings = dict.fromkeys(states, reading(replay=not live, **fields))
    return conclusion(explained(states, readings), live)


def alone(*episodes, **fields):
    return explained({"a": state(*episodes)}, {"a": reading(**fields)})[0]


WEAR, OUTER = ("initial_fault", "", 0), ("defect", "outer_race", 1800)


def test_a_point_that_hears_its_neighbour_comes_after_it_at_the_same_level():
    told = judged({"a": state(WEAR, OUTER, source="b"), "b": state(WEAR, OUTER, source="b")})
    assert told.headline == "b needs attention. Damage to the outer race."
    assert told.lines[1] == "a: Probably hears the fault at b, on the same machine."


def test_a_danger_comes_before_all_warnings_whomever_it_hears():
    loud = state(WEAR, OUTER, ("severe_fault", "", 0), source="b")
    told = judged({"c": state(WEAR), "b": state(WEAR, OUTER, source="b"), "a": loud})
    assert (told.tone, told.lines[0]) == ("danger", "Inspect b and this bearing now.")
    assert told.headline.startswith("a needs attention. Damage to the outer race. Probably hears")


@pytest.mark.parametrize("fault", [OUTER, ("vibration", "danger", 0)])
@pytest.mark.parametrize(
    ("also", "fields", "label", "words"),
    [
        ([], {"state": "stopped"}, "Stopped", "standing still"),
        ([], {"state": "sensor_fault", "cause": "too_quiet"}, "Bad signal", "unusable: too quiet"),
        ([("sensor_fault", "muffled", 0)], {"state": "stopped"}, "Sensor fault", "Unplugged."),
    ],
)
def test_an_alarm_hides_no_stop_and_no_dead_sensor(fault, also, fields, label, words):
    told = alone(fault, *also, hi=None, **fields)
    assert (told.status.badge, told.status.unwatched.label) == (alone(fault).status.badge, label)
    assert words in told.finding
    assert alone(fault).status.unwatched is None


@pytest.mark.parametrize("neighbour", [state(WEAR, OUTER, source="b"), state()])
def test_damage_that_the_likely_source_does_not_explain_is_the_point_s_own(neighbour):
    own = state(WEAR, ("defect", "ball", 0), ("severe_fault", "", 0), source="b")
    assert judged({"a": own, "b": neighbour}).headline == "a needs attention. Damage to the ball."


def test_a_new_pattern_beside_another_fault_is_no_second_alarm():
    def reasons(*episodes):
        return [each.kind for each in alone(*episodes).reasons]

    novel, sensor = ("novel_fault", "1", 0), ("sensor_fault", "muffled", 0)
    assert reasons(WEAR, novel, sensor) == ["initial_fault", "sensor_fault"]
    assert reasons(novel, OUTER) == ["defect"]
    assert reasons(novel, sensor) == ["novel_fault", "sensor_fault"]
    assert judged({"a": state(novel, WEAR)}) == judged({"a": state(WEAR)})


@pytest.mark.parametrize(
    ("cause", "words"), [("impacts", "Grease will not cure"), ("friction", "Check the lubrication")]
)
def test_the_advice_on_wear_follows_its_cause(cause, words):
    wear = state(WEAR).episodes[0].model_copy(update={"cause": cause})
    assert words in judged({"a": PointState(episodes=[wear])}).lines[0]


def test_a_name_that_a_technician_gave_is_told_beside_the_damaged_part():
    told = judged({"a": state(WEAR, OUTER, ("known_fault", "spall", 0))})
    assert told.headline == "a needs attention. Damage to the outer race. Known fault: spall."


def test_a_speed_fault_is_told_as_one_and_comes_after_what_is_wrong_with_a_bearing():
    tach, wrong = ("speed_fault", "no_pulses", 0), ("speed_fault", "wrong_speed", 0)
    assert (alone(tach).status.badge, alone(tach, wrong).status.badge) == (SPEED_FAULT, WRONG_SPEED)
    assert "still watched" in alone(tach).advice
    assert "inspect this bearing" in alone(tach, wrong).advice
    assert alone(tach, ("sensor_fault", "muffled", 0)).status.badge.label == "Sensor fault"
    assert judged({"a": state(tach), "b": state(OUTER, tach)}).headline == (
        "b needs attention. Damage to the outer race."
    )


SHAKING, SHAKING_HARD = ("vibration", "warning", 0), ("vibration", "danger", 60)


def test_a_vibration_is_an_alarm_of_the_machine_at_its_own_level():
    assert alone(SHAKING).status.tone == "warning"
    told = judged({"a": state(WEAR, OUTER), "b": state(SHAKING, SHAKING_HARD)})
    assert (told.tone, told.headline[:18]) == ("danger", "b needs attention.")


@pytest.mark.parametrize("other", [OUTER, ("sensor_fault", "muffled", 0), ("speed_fault", "", 0)])
def test_a_vibration_neither_hides_another_alarm_nor_is_hidden(other):
    machine, both = alone(SHAKING_HARD), alone(other, SHAKING_HARD)
    assert both.status.tone == "danger"
    assert both.finding == f"{machine.finding} {alone(other).finding}"
    assert alone(other).advice in both.advice


def test_a_bearing_in_danger_is_told_before_its_machine_s_warning():
    both = alone(SHAKING, OUTER, ("severe_fault", "", 0))
    assert (both.status.tone, both.finding[:25]) == ("danger", "Damage to the outer race.")


def test_a_dangerous_vibration_comes_first_even_where_a_neighbour_s_bearing_is_heard():
    states = {"a": state(OUTER, source="a"), "b": state(OUTER, SHAKING_HARD, source="a")}
    assert judged(states).headline.startswith(f"b needs attention. {alone(SHAKING_HARD).finding}")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"velocity_mm_s": 8, "zone": "D"}, "shows a velocity of 8.0 mm/s, in zone D."),
        ({"hi": 0}, "shows signs of wear."),
        ({"fault": "spall"}, "shows the known fault spall."),
        ({"novel": True}, "shows an unknown pattern."),
        ({"state": "stopped", "hi": None, "concern": "signs of wear"}, "showed signs of wear. The"),
        *(({"defect": part, "hi": None}, part.replace("_", " ")) for part in PARTS),
    ],
)
def test_a_bad_measurement_without_an_alarm_is_not_green(fields, words):
    readings = {"good": reading(fault=HEALTHY, defect="none", zone="B"), "a": reading(**fields)}
    told = conclusion(explained(dict.fromkeys(readings, state()), readings), True)
    assert (told.tone, told.headline) == ("suspect", "No verdict: a may have a fault.")
    assert words in told.lines[0]
    assert told.lines[-1] == "No sign of wear at good."


@pytest.mark.parametrize("doing", ["run_in", "learning", "stopped", "sensor_fault", None])
def test_one_healthy_point_does_not_vouch_for_another(doing):
    readings = {"a": reading(), "b": doing and reading(state=doing, hi=None)}
    ranked = explained(dict.fromkeys(readings, state()), readings)
    told = conclusion(ranked, True)
    assert told.tone != "ok"
    assert told.headline == "No alarm, but no verdict on b."
    assert told.lines[0] == f"b: {ranked[0].finding}"


def test_a_doubt_undoes_health_and_no_alarm():
    states = {"a": state(), "b": state(WEAR)}
    doubts = dict.fromkeys(states, "It is its own baseline.")
    worn, doubted = explained(states, dict.fromkeys(states, reading()), doubts=doubts)
    assert (worn.status.tone, doubted.status.tone) == ("warning", "unjudged")
    assert conclusion([doubted], False).lines == ("a: It is its own baseline.",)


def test_a_point_with_no_reading_tells_the_known_reason():
    (told,) = explained({"a": state()}, {}, doubts={"a": "No file could be read."})
    assert (told.status.tone, told.finding) == ("silent", "No file could be read.")


@pytest.mark.parametrize("live", [True, False])
def test_at_a_low_rate_a_bearing_is_neither_well_nor_learning(live):
    told = judged({"a": state()}, live, hi=None, unjudged="low_rate", velocity_mm_s=1, zone="A")
    assert (told.tone, told.headline) == ("unjudged", "No alarm, and no verdict on the bearings.")
    assert told.lines[0].endswith("to judge the bearing. The velocity is 1.0 mm/s, in zone A.")
    assert "learn" not in " ".join(told.lines)


def test_several_parts_make_one_sentence():
    parts = [("defect", part, 0) for part in ("inner_race", "ball", "cage")]
    assert judged({"a": state(*parts)}).headline.endswith("the inner race, the ball and the cage.")


def test_a_report_tells_the_course_of_a_fault():
    told = judged({"a": state(WEAR, OUTER, ("severe_fault", "", 3 * 86400))}, live=False)
    assert told.lines[0] == (
        "It began at 2023-11-14 22:13:20. The outer race showed after 30 min. "
        "It reached the danger level after 3 days."
    )


@pytest.mark.parametrize("clear_from", [None, START, START + 5])
def test_a_fault_that_no_clear_measurement_preceded_is_not_said_to_have_begun(clear_from):
    worn = state(WEAR, ("severe_fault", "", 0), clear_from=clear_from)
    assert judged({"a": worn}, live=False).lines[0] == (
        "It was already there at 2023-11-14 22:13:20, and when it began is not known. "
        "It was at the danger level by then."
    )


@pytest.mark.parametrize("doing", ["run_in", "learning", "stopped", "sensor_fault"])
def test_a_bearing_that_is_not_judged_is_never_called_well(doing):
    assert judged({"a": state()}, state=doing, hi=None).tone != "ok"
    assert judged({"a": state()}).tone == "ok"


def test_a_low_hi_without_an_alarm_comes_before_points_that_are_not_judged():
    def rank(doing, hi=None):
        return alone(state=doing, hi=hi).status.rank

    assert rank("running", 0) < rank("sensor_fault") < rank("learning") < rank("stopped")
    assert rank("stopped") < rank("running", 1)


def test_what_is_restated_to_keep_watch_quick_agrees_with_its_source():
    assert (concern._PARTS, concern._HEALTHY) == (PARTS, HEALTHY)
    ranks = {kind: detectors()[kind].rank for kind in FAULT_KINDS}
    assert sorted(ranks, key=ranks.get) == sorted(ranks, key=lambda kind: table._RANKS.get(kind, 0))
