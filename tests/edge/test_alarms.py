import itertools
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_daq.simulator import Bearing
from hi_edge.commands import parse_command
from hi_edge.config.alarms import Alarms
from hi_edge.errors import EdgeError
from hi_edge.judging import detectors as folder
from hi_edge.judging.detector import Detection, Finding, detectors
from hi_edge.judging.persistence import Change, Occasion, advance
from hi_edge.judging.point import Place
from hi_edge.messages import EPISODE_KINDS
from tests.rig import WORN, learned

WRECKED = Bearing("outer_race", 30)
MILD = Bearing("outer_race", 0.7)
KIND = "known_fault"
LOADED, IDLE = Place(state=1, level_db=-30, fits=True), Place(state=2, level_db=-40, fits=True)
SEEN = {
    "a": (Detection(Finding("a", "")), LOADED),
    "b": (Detection(Finding("b", "")), LOADED),
    "r": (Detection(Finding("r", "", passing=True)), LOADED),
    "+": (Detection(calm=True), LOADED),
    "?": (Detection(), LOADED),
    "-": (Detection(calm=True), IDLE),
}


def changes(story, **rules):
    """Each change as (position, phase, subject).

    In a story, a and b are faults and r is a rise that must last 20 s. + is calm, ? is doubtful,
    and - is calm at another load.
    """
    episodes, told = [], []
    for position, letter in enumerate(story):
        verdict, place = SEEN[letter]
        now = Occasion(position, 1, Alarms(**rules), friction_s=20, place=place)
        steps, episodes = advance(KIND, detectors()[KIND], episodes, verdict, now), []
        for step in steps:
            if isinstance(step, Change):
                told.append((position, step.phase, step.episode.subject))
                if step.phase == "raised":
                    episodes.append(step.episode.model_copy(update={"id": str(position)}))
            else:
                episodes.append(step)
    return told


stories = st.lists(st.tuples(st.sampled_from("ab+?-"), st.integers(1, 8))).map(
    lambda runs: "".join(letter * count for letter, count in runs)
)


@given(stories)
def test_raising_and_clearing_alternate_and_need_persistence(story):
    told = changes(story, clear_after=4)
    for subject in "ab":
        phases = [phase for _, phase, own in told if own == subject]
        assert phases == list(itertools.islice(itertools.cycle(["raised", "cleared"]), len(phases)))
    for position, phase, subject in told:
        before = story[: position + 1].replace("-", "")
        if phase == "cleared":
            assert before.endswith("++++")
        else:
            leads = itertools.accumulate(1 if letter in "ab" else -1 for letter in before[::-1])
            assert before.endswith(subject)
            assert max(leads) >= 3


@given(stories)
def test_measurements_that_could_not_show_the_fault_change_no_event(story):
    idling, without = (changes(each, clear_after=4) for each in (story, story.replace("-", "")))
    assert [change[1:] for change in idling] == [change[1:] for change in without]


def test_a_finding_must_show_more_often_than_not():
    assert changes("a+" * 50) == changes("aa++" * 50) == []
    assert changes("aa+aa") == [(4, "raised", "a")]


def test_a_passing_rise_must_last_and_is_soon_forgotten():
    assert changes("r" * 21) == [(19, "raised", "r")]
    assert changes(("r" * 15 + "+" * 3) * 5) == changes(("r" * 15 + "-" * 160) * 5) == []


@pytest.mark.parametrize(("shown", "calm"), [(3, 4), (20, 20), (500, 40)])
def test_a_fault_must_stay_away_the_longer_it_showed(shown, calm):
    *_, cleared = changes("a" * shown + "+" * 100, clear_after=4)
    assert cleared == (shown + calm - 1, "cleared", "a")


def test_each_kind_of_episode_has_one_detector_file_and_a_rank_of_its_own():
    files = {path.stem for path in Path(folder.__file__).parent.glob("[!_]*.py")}
    assert files == set(EPISODE_KINDS) == set(detectors())
    assert len({detector.rank for detector in detectors().values()}) == len(EPISODE_KINDS)


def test_a_fault_that_wavers_between_classes_is_raised():
    assert changes("ababab") == [(2, "raised", "a")]


def test_delays_hold_back_raising_and_clearing():
    told = changes("a" * 7 + "+" * 12, on_delay=5, off_delay=10, clear_after=2)
    assert told == [(5, "raised", "a"), (16, "cleared", "a")]


def faulty(bearing=MILD):
    rig = learned()
    rig.feed(12, bearing)
    return rig


def test_danger_needs_a_new_acknowledgement():
    rig = faulty()
    rig.ask("acknowledge", note="seen", by="night shift")
    assert (rig.alarm.level, rig.alarm.acknowledged) == ("warning", True)
    assert rig.events("action")[0].evidence["by"] == "night shift"
    rig.feed(12, WRECKED)
    assert (rig.alarm.level, rig.alarm.acknowledged) == ("danger", False)
    assert rig.events("initial_fault", "updated")


def test_a_mute_marks_events_and_runs_out():
    rig = learned()
    rig.ask("mute", duration="15s")
    rig.feed(12, WORN)
    assert rig.alarm.muted_until
    assert {event.muted for event in rig.events()} == {True}
    rig.feed(4, WORN)
    assert rig.alarm.muted_until is None


def test_a_false_alarm_stays_away_until_it_is_worse():
    rig = faulty()
    raised = len(rig.events())
    rig.ask("resolve", cause="false_alarm")
    rig.restart()
    rig.feed(40, MILD)
    assert (len(rig.events()), rig.alarm.level) == (raised, "none")
    rig.feed(8, WORN)
    assert len(rig.events("initial_fault")) == 2


def test_a_fault_resolved_for_another_cause_raises_again():
    rig = faulty()
    rig.ask("resolve", cause="lubricated")
    assert rig.alarm.level == "none"
    rig.feed(6, MILD)
    assert len({event.episode for event in rig.events("initial_fault")}) == 2


def test_a_repair_closes_the_life_and_relearns():
    rig = faulty()
    rig.ask("resolve", cause="repaired")
    readings = rig.feed(25, change=lambda samples: 3 * samples)
    assert (readings[0].state, readings[0].life, readings[0].measurement) == ("learning", 2, 37)
    assert readings[-1].hi > 0.9
    assert readings[-1].rsd < 0.05
    assert rig.alarm.level == "none"


def test_a_named_group_is_recognised_after_a_restart_until_it_is_unnamed():
    rig = faulty(WORN)
    group = rig.events("novel_fault")[0].group
    rig.ask("name", group=group, name="spalled ring")
    rig.restart()
    assert {(r.fault, r.novel) for r in rig.feed(5, WORN)} == {("spalled ring", False)}
    assert rig.events("known_fault")[0].fault == "spalled ring"
    rig.ask("unname", group=group)
    assert rig.feed(1, WORN)[0].novel


def test_a_group_called_normal_raises_nothing():
    rig = faulty(WORN)
    rig.ask("name", group=rig.events("novel_fault")[0].group, name="Normal")
    rig.feed(20, WORN)
    assert rig.alarm.level == "none"


def test_a_refused_command_changes_nothing():
    rig = learned()
    before = rig.monitor.states["ch1"]
    with pytest.raises(EdgeError, match="nothing to acknowledge"):
        rig.ask("acknowledge")
    assert rig.monitor.states["ch1"] is before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"action": "mute"}', "needs a duration"),
        ('{"action": "mute", "duration": "soon"}', "not a duration"),
        ('{"action": "name", "group": 1, "name": "a\\nb"}', "one line"),
        ('{"action": "explode"}', "acknowledge"),
        ("acknowledge", "JSON"),
        (" " * 20_000, "limit"),
    ],
    ids=range(6),
)
def test_a_bad_command_names_its_cause(text, cause):
    with pytest.raises(EdgeError, match=cause):
        parse_command(text)


@given(st.binary())
def test_random_bytes_are_no_command(data):
    with pytest.raises(EdgeError):
        parse_command(data)


def test_a_loud_false_alarm_does_not_cover_a_fault_of_another_shape():
    rig = learned(alarms={"friction_delay": "5s"})
    rig.feed(10, change=lambda samples: 200 * samples)
    rig.ask("resolve", cause="false_alarm")
    rig.feed(10, change=lambda samples: 100 * samples)
    assert rig.alarm.level == "none"
    rig.feed(40)
    rig.feed(10, WORN)
    assert len(rig.events("initial_fault")) == 2


def test_naming_an_acknowledged_pattern_leaves_it_acknowledged():
    rig = faulty()
    rig.ask("acknowledge")
    rig.ask("name", group=rig.feed(1, MILD)[0].group, name="spall")
    rig.feed(5, MILD)
    assert [event.fault for event in rig.events("known_fault")] == ["spall"]
    assert rig.alarm.acknowledged
