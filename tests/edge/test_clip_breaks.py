"""Clips of bursts, whose samples do not all follow one another."""

from contextlib import closing
from functools import cache

import numpy as np
import pytest

from hi_daq.archive import Archive
from hi_daq.files import open_file
from hi_daq.simulator import Bearing
from hi_daq.source import Block
from hi_daq.wav import write_wav
from hi_edge.clips.folder import ClipFolder
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.config.overrides import place_points
from hi_edge.config.plant import Machine
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor
from hi_edge.offline.diagnose import diagnose_recording
from hi_edge.web.clip_moments import moment_of
from hi_inference.bearings import find_bearing
from tests.rig import GOOD, RATE_HZ, shipped

FAINT = Bearing("outer_race", 0.4)
APART_S = 10.0037
START = 1.7e9


def recorded(folder, burst_s, apart_s=APART_S, **marks):
    """The healthy clip and the fault's, from 12 good bursts and 12 bad ones."""
    settings = {
        "capture": {"measure": burst_s},
        "learning": {"run_in": 0, "learn": 8 * burst_s},
        "clips": {"margin": 3},
    }
    config = place_points(Config.model_validate(settings), [1], rpm=1800, bearing="6205")
    monitor = Monitor(config, shipped())
    with closing(ClipRecorder(config, folder, live=False)) as recorder:
        for number, bearing in enumerate([GOOD] * 12 + [FAINT] * 12):
            samples = bearing.signal(RATE_HZ, burst_s, start_s=number * APART_S)[None]
            block = Block(samples, RATE_HZ, START + number * apart_s, **marks)
            recorder.add(monitor.process(block))
    clip_folder = ClipFolder(folder)
    healthy, *faults = clip_folder.clips("ch1")
    fault = next(each for each in faults if "defect" in {event.kind for event in each.triggers})
    return clip_folder.path(healthy), clip_folder.path(fault)


@pytest.fixture(scope="module")
def clips_of(tmp_path_factory):
    return cache(lambda burst_s: recorded(tmp_path_factory.mktemp("bursts"), burst_s, last=True))


def defect_in(path):
    machine = Machine(name="pump", rpm=1800)
    return diagnose_recording(open_file(path), machine, find_bearing("6205")).defect


@pytest.mark.parametrize("burst_s", [0.5, 0.7, 2])
def test_diagnose_agrees_with_the_event_in_a_clip_of_bursts(clips_of, burst_s):
    assert list(map(defect_in, clips_of(burst_s))) == ["none", "outer_race"]


def test_the_page_plots_a_clip_from_one_burst(clips_of):
    path = clips_of(0.7)[1]
    clip_folder, machine = ClipFolder(path.parents[2]), Machine(name="pump", rpm=1800)
    moment = moment_of(
        clip_folder, clip_folder.clip("ch1", path.stem), None, machine, find_bearing("6205"), {}
    )
    assert len(moment.samples) == pytest.approx(0.7 * RATE_HZ, abs=1)
    assert moment.envelope.diagnosis.defect == "outer_race"
    assert moment.envelope.curve is None or moment.envelope.curve.turns < 22


@pytest.mark.parametrize("measure_s", [None, 0.3, 1])
def test_a_replayed_clip_has_no_measurement_across_a_break(clips_of, measure_s):
    archive = Archive([clips_of(0.7)[1]], measure_s=measure_s)
    blocks = list(archive.measurements())
    for block in blocks:
        into_burst_s = (block.time - START + 0.01) % APART_S - 0.01
        assert into_burst_s + block.duration_s < 0.701
    assert sum(block.frames for block in blocks) == archive.files[0].frames
    assert archive.span_s == pytest.approx(blocks[-1].time + blocks[-1].duration_s - blocks[0].time)


@pytest.mark.parametrize("marks", [{"last": True}, {"lost": 40}])
def test_a_break_that_the_times_do_not_show_is_kept_too(tmp_path, marks):
    _, path = recorded(tmp_path, 0.5, apart_s=0.5, **marks)
    assert {each.duration_s for each in open_file(path).stretches()} == {0.5}


def test_a_part_of_a_file_has_its_own_breaks_and_no_scrap(tmp_path):
    samples = np.arange(3000, dtype=np.float32)[None] / 4096
    write_wav(tmp_path / "a.wav", [Block(samples, 1000, START)], [(1000, 9.0), (2000, 19.0)])
    stretches = open_file(tmp_path / "a.wav", start_s=0.5, end_s=2.1).stretches()
    blocks = [block for each in stretches for block in each.blocks()]
    assert [(b.time - START, b.frames, b.samples[0, 0] * 4096, b.last) for b in blocks] == [
        (0.5, 500, 500, True),
        (10, 1000, 1000, True),
    ]
