import io
import json
import logging
import shutil
import threading
import tracemalloc
from collections import namedtuple

import numpy as np
import pytest
import soundfile

from hi_daq.archive import Archive
from hi_daq.files import open_file
from hi_daq.simulator import Bearing
from hi_edge.clips import folder as clip_files
from hi_edge.clips.file_names import download_name
from hi_edge.clips.folder import ClipFolder
from hi_edge.clips.listening import heard, playable, tunings_hz
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.web.clip_moments import moment_of
from hi_edge.web.sounds import sound
from tests import commands
from tests.rig import GOOD, RATE_HZ, WORN, Rig

OTHER = Bearing("inner_race", 3, band_hz=(7000, 10_000))


class Recorded(Rig):
    """A rig whose measurements a recorder sees. `settle` waits for the disk, as a restart does."""

    def __init__(self, folder, channels=1, **settings):
        self.folder, self.clip_folder, self.recorder = folder, ClipFolder(folder), None
        super().__init__(channels, **settings)

    def restart(self, **settings):
        if self.recorder:
            self.recorder.close()
        super().restart(**settings)
        self.recorder = ClipRecorder(self.monitor.config, self.folder)
        process = self.monitor.process

        def observed(block):
            self.recorder.add(outcomes := process(block))
            return outcomes

        self.monitor.process = observed

    def settle(self):
        self.restart()
        return self.clip_folder.clips("ch1")

    def fault(self, bearing=WORN):
        self.feed(14, bearing)
        self.feed(8)
        self.ask("resolve", cause="other")

    def size(self):
        return sum(path.stat().st_size for path in self.folder.rglob("*.wav"))


def samples_of(path, **span):
    return np.concatenate([block.samples[0] for block in open_file(path, **span).blocks()])


@pytest.fixture
def rig(tmp_path):
    rig = Recorded(tmp_path)
    rig.feed(30)
    return rig


def test_a_clip_is_the_raw_signal_from_before_its_event_to_after_it(rig):
    onset = rig.time + 1
    rig.feed(14, WORN)
    healthy, clip = rig.settle()
    events = rig.events()
    assert {trigger.episode for trigger in clip.triggers} == {event.episode for event in events}
    assert clip.triggers[0].at_s == 5
    times = np.arange(events[0].time.timestamp() - 5, events[-1].time.timestamp() + 6)
    true = [(WORN if t >= onset else GOOD).signal(RATE_HZ, 1, start_s=t % 1e4) for t in times]
    path = rig.clip_folder.path(clip)
    assert soundfile.info(path).subtype == "PCM_24"
    assert open_file(path).time == times[0]
    np.testing.assert_allclose(samples_of(path), np.concatenate(true), atol=2**-23)
    assert (healthy.healthy, healthy.duration_s, healthy.baseline) == (True, 5, clip.baseline)


def test_replay_finds_the_fault_in_a_clip_against_the_healthy_one(rig):
    rig.feed(14, WORN)
    healthy, clip = map(rig.clip_folder.path, rig.settle())
    done = commands.run(
        "hi-edge", "replay", clip, "--baseline", healthy, "--measure", "0.25s", "--json"
    )
    readings = commands.payloads(done.stdout, "ch1/hi")
    assert readings[0]["hi"] > 0.9 > 0.1 > readings[-1]["hi"]


def test_the_healthy_clip_is_kept_once_and_only_of_healthy_running(tmp_path):
    rig = Recorded(tmp_path, clips={"enabled": False})
    rig.feed(25)
    rig.feed(8, WORN)
    assert not list(tmp_path.iterdir())
    rig.restart(clips={})
    rig.feed(8, WORN)
    assert not any(clip.healthy for clip in rig.settle())
    for _ in range(2):
        rig.feed(25)
        assert sum(clip.healthy for clip in rig.settle()) == 1


def test_stretches_show_their_group_alone(rig):
    rig.feed(14, WORN)
    rig.settle()
    group = rig.events("novel_fault")[0].group
    (stretch,) = rig.clip_folder.excerpts("ch1", group)
    samples = samples_of(stretch.path, start_s=stretch.start_s, end_s=stretch.end_s)
    assert stretch.start_s > 0
    assert samples.reshape(-1, RATE_HZ).std(axis=1).min() > 0.02
    (healthy,) = rig.clip_folder.excerpts("ch1", None)
    assert samples_of(healthy.path).std() < 0.011


def test_old_clips_go_but_for_the_healthy_one_and_those_of_named_groups(rig):
    rig.fault()
    named = rig.events("novel_fault")[0].group
    rig.ask("name", group=named, name="spall")
    rig.fault(OTHER)
    rig.feed(10)
    before = rig.settle()
    (rig.clip_folder.folder / "ch1" / ".cut short.part").touch()
    rig.time += 91 * 86400
    rig.feed(1)
    after = rig.settle()
    assert after == [clip for clip in before if clip.healthy or named in clip.groups] != before
    assert not list(rig.folder.rglob("*.part"))


def test_the_disk_cap_takes_the_oldest_ordinary_clips_first(tmp_path):
    rig = Recorded(tmp_path, clips={"max_mb": 3, "margin": 2})
    rig.feed(30)
    for _ in range(8):
        rig.fault()
    healthy, *clips = rig.settle()
    assert 1.5e6 < rig.size() <= 3e6
    assert healthy.healthy
    assert clips[0].time > rig.events()[0].time.timestamp()
    assert rig.events()[-1].episode in {trigger.episode for trigger in clips[-1].triggers}


def test_a_life_is_sampled_evenly_within_bounds_across_restarts(tmp_path):
    rig = Recorded(tmp_path, clips={"max_mb": 8, "margin": 1})
    for _ in range(4):
        rig.feed(30)
        rig.settle()
    rig.feed(20, WORN)
    rig.ask("resolve", cause="repaired")
    rig.feed(2)
    rig.settle()
    lives = rig.clip_folder.lives("ch1")
    assert list(lives) == [1, 2]
    for stage, length in (("new", 20), ("well", 100), ("worn", 16)):
        numbers = sorted(int(p.stem.split("_")[2]) for p in lives[1].glob(f"*_{stage}_*"))
        assert 4 <= len(numbers) <= 8
        assert len(set(np.diff(numbers))) == 1
        assert numbers[-1] - numbers[0] > 0.7 * length
    levels = [block.samples.std() for block in Archive([lives[1]]).measurements()]
    assert levels[-1] > 2 * levels[0]


def test_a_full_disk_is_told_once_and_clips_resume_after_it(rig, monkeypatch, caplog):
    kept = rig.settle()
    full = namedtuple("Usage", "total free")(1e10, 1e6)
    with monkeypatch.context() as patch, caplog.at_level(logging.WARNING):
        patch.setattr(shutil, "disk_usage", lambda path: full)
        rig.fault()
        assert rig.settle() == kept
    assert caplog.text.count("nearly full") == 1
    rig.fault()
    assert len(rig.settle()) > len(kept)


def test_a_stalled_disk_holds_up_nothing_and_memory_stays_bounded(tmp_path, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(clip_files, "write_wav", lambda *_: released.wait())
    monkeypatch.setattr("hi_edge.clips.recorder._MEMORY_FRAMES", RATE_HZ)
    rig = Recorded(tmp_path)
    rig.feed(30)
    tracemalloc.start()
    try:
        for _ in range(8):
            rig.fault()
        held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/clips/*")])
    finally:
        tracemalloc.stop()
        released.set()
    assert len(rig.events("initial_fault")) >= 8
    assert sum(trace.size for trace in held.traces) < 10 * 4 * RATE_HZ


def test_clips_that_come_together_leave_room_for_the_lives(tmp_path, monkeypatch, caplog):
    released = threading.Event()
    monkeypatch.setattr("hi_edge.clips.recorder._MEMORY_FRAMES", 20 * RATE_HZ)
    rig = Recorded(tmp_path, channels=4)
    rig.feed(14)
    rig.settle()
    monkeypatch.setattr(clip_files, "write_wav", lambda *_: released.wait())
    monkeypatch.setattr("hi_edge.clips.lives.Series.wants", lambda _, number: number >= 20)
    rig.feed(9)
    released.set()
    rig.settle()
    assert len(list(tmp_path.rglob("*_well_*"))) == 4 * 3
    assert not caplog.text


def pitch_hz(samples, rate_hz):
    return np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)


@pytest.mark.parametrize("rate_hz", [96_000, 192_000, 204_800])
def test_ultrasound_is_shifted_down_and_audible_sound_is_not(rate_hz):
    time = np.arange(rate_hz) / rate_hz
    samples = np.float32(5 + np.sin(2e3 * np.pi * time) + 0.01 * np.sin(2 * np.pi * 41e3 * time))
    assert 40_000 in tunings_hz(rate_hz)
    shifted, out_hz = heard(np.split(samples, [9000, 9100, 50_001]), rate_hz, 40_000)
    assert pitch_hz(shifted, out_hz) == pytest.approx(4300, abs=50)
    assert len(shifted) == pytest.approx(out_hz, rel=0.02)
    peaks = np.abs(shifted[1000:-1000][:10_000]).reshape(-1, 100).max(axis=1)
    np.testing.assert_allclose(peaks, 0.01, rtol=0.03)
    audible, out_hz = soundfile.read(io.BytesIO(playable(*heard([samples], rate_hz, 0), None)))
    assert pitch_hz(audible, out_hz) == pytest.approx(1000, abs=3)


def test_a_fault_plays_louder_than_the_healthy_clip_and_never_clips(rig):
    rig.feed(14, WORN)
    healthy, worn = (
        soundfile.read(io.BytesIO(sound(rig.clip_folder, c, 0)))[0] for c in rig.settle()
    )
    assert worn[-RATE_HZ:].std() > 1.8 * healthy.std()
    assert np.abs(worn).max() < 1
    assert tunings_hz(RATE_HZ) == []


def loudness(clip_folder, clip, tune_hz=0):
    return soundfile.read(io.BytesIO(sound(clip_folder, clip, tune_hz)))[0].std()


@pytest.mark.parametrize("tune_hz", [0, 20_000])
def test_a_fault_plays_as_loud_when_its_healthy_clip_has_gone(tmp_path, tune_hz):
    rig = Recorded(tmp_path, clips={"margin": 1})
    rig.feed(23, rate_hz=52_000)
    rig.feed(5, WORN, rate_hz=52_000)
    healthy, worn, *_ = rig.settle()
    beside_it = loudness(rig.clip_folder, worn, tune_hz)
    rig.clip_folder.path(healthy).with_suffix(".json").unlink()
    assert loudness(rig.clip_folder, worn, tune_hz) == pytest.approx(beside_it, rel=0.1)


def test_a_fault_from_before_any_baseline_does_not_play_like_a_healthy_bearing(rig, tmp_path):
    (healthy,) = rig.settle()
    (tmp_path / "new").mkdir()
    new = Recorded(tmp_path / "new")
    new.feed(10, WORN)
    (worn,) = new.settle()
    assert worn.baseline is None
    assert loudness(new.clip_folder, worn) > 2 * loudness(rig.clip_folder, healthy)


@pytest.mark.parametrize("earlier_format", [False, True])
def test_a_clip_keeps_its_baseline_after_a_replacement(rig, earlier_format):
    rig.feed(14, WORN)
    _, clip = rig.settle()
    if earlier_format:
        path = rig.clip_folder.path(clip).with_suffix(".json")
        path.write_text(json.dumps(clip.model_dump(exclude={"baseline_state"})))
        rig.feed(1, WORN)
    (old,) = rig.monitor.states["ch1"].baseline.known
    rig.ask("resolve", cause="repaired")
    rig.feed(25, change=lambda rows: 2 * rows)
    clip = next(each for each in rig.settle() if each.name == clip.name)
    config = rig.monitor.config
    moment = moment_of(rig.clip_folder, clip, None, config.machine_of(config.point[0]), None, {})
    np.testing.assert_array_equal(moment.normal.bands_db, old.bands_db)


def test_points_whose_names_are_too_long_for_a_folder_keep_their_clips_apart(tmp_path, caplog):
    names = ["𝔸" * 64, "𝔸" * 63 + "𝔹"]
    points = [{"name": name, "channel": number + 1} for number, name in enumerate(names)]
    rig = Recorded(tmp_path, 2, point=points, clips={"margin": 1, "max_age": "1d"})
    rig.feed(23)
    rig.feed(8, WORN, GOOD)
    rig.time += 2 * 86400
    rig.feed(1, WORN, GOOD)
    rig.settle()
    worn, unworn = map(rig.clip_folder.clips, names)
    assert [clip.healthy for clip in (*unworn, *worn[:2])] == [True, True, False]
    assert all(map(rig.clip_folder.lives, names))
    assert not caplog.text
    assert len(download_name(names[0], worn[1].name).encode()) <= 200
    rig.clip_folder.rename(names[0], "pump")
    assert len(rig.clip_folder.clips("pump")) == len(worn)
