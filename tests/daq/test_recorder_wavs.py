"""WAV files as recorders really write them, and lossy sound."""

import struct

import numpy as np
import pytest
import soundfile

from hi_daq import archive as archives
from hi_daq import measurements
from hi_daq.archive import Archive
from hi_daq.errors import DaqError
from hi_daq.files import open_file
from hi_daq.formats import riff
from hi_daq.notes import Doubt
from tests.daq.signals import START, noise, read_as, samples_of

RATE = 48_000
SIGNAL = noise(RATE, 1)
WORDS = np.round(SIGNAL * 2**15).astype("<i2").tobytes()
COUNTS = np.round(SIGNAL * 2**23).astype("<i4")


def chunk(name, body, over=0):
    return name + struct.pack("<I", len(body) + over) + body


def wav(folder, data=WORDS, *, count=1, bits=16, block=2, by_rate=None, rate=RATE, valid=None,
        before=b"", after=b"", over=0, outer_over=0, name="a.wav"):  # fmt: skip
    code = 0xFFFE if valid else 1
    fmt = struct.pack("<HHIIHH", code, count, rate, rate * (by_rate or block), block, bits)
    fmt += struct.pack("<HHII12x", 22, valid, 0, 1) if valid else b""
    body = b"WAVE" + chunk(b"fmt ", fmt) + before + chunk(b"data", data, over) + after
    (folder / name).write_bytes(chunk(b"RIFF", body, outer_over))
    return folder / name


@pytest.mark.parametrize("block", [0, 1, 3, 4, 16])
def test_a_wrong_block_size_is_outvoted(tmp_path, block):
    source = read_as(wav(tmp_path, block=block, by_rate=2), RATE, SIGNAL)
    assert "contradicts itself" in source.notes[0]


def test_a_block_size_that_forgets_the_channels_is_outvoted(tmp_path):
    read_as(wav(tmp_path, count=2), RATE, SIGNAL.reshape(-1, 2).T)


def test_frames_that_may_be_one_channel_or_two_are_refused(tmp_path):
    with pytest.raises(DaqError, match="contradicts itself"):
        open_file(wav(tmp_path, block=4))


@pytest.mark.parametrize(
    "stored", [COUNTS & 0xFFFFFF, COUNTS, COUNTS << 8], ids=["low", "signed", "high"]
)
@pytest.mark.parametrize("header", [{"bits": 24}, {"bits": 32, "valid": 24}])
def test_24_bits_are_found_at_either_end_of_four_bytes(tmp_path, stored, header):
    path = wav(tmp_path, stored.tobytes(), block=4, **header)
    assert read_as(path, RATE, SIGNAL, atol=1e-7).notes == []


def test_the_samples_show_whether_24_bits_take_three_bytes_or_four(tmp_path):
    packed = COUNTS.reshape(-1, 1).view(np.uint8)[:, :3]
    for stored in COUNTS, packed:
        read_as(wav(tmp_path, stored.tobytes(), bits=24, block=4, by_rate=3), RATE, SIGNAL)


def test_floats_that_the_header_calls_integers_are_read_as_floats(tmp_path):
    path = wav(tmp_path, SIGNAL.astype("<f4").tobytes(), bits=32, block=4)
    assert "32-bit floats" in read_as(path, RATE, SIGNAL).notes[0]
    for signal in SIGNAL, SIGNAL / 1000 + 0.5, np.sign(SIGNAL) / 2 + SIGNAL / 1000:
        path = wav(tmp_path, (signal * 2**31).astype("<i4").tobytes(), bits=32, block=4)
        assert read_as(path, RATE, signal).notes == []


TAG = chunk(b"LIST", b"INFO" + chunk(b"ISFT", b"Recorder 2" * 9))


@pytest.mark.parametrize(
    "fault",
    [
        {"over": 44},
        {"over": 36, "outer_over": 36},
        {"over": 2},
        {"over": -44},
        {"over": 44, "after": TAG},
        {"over": -len(WORDS), "after": TAG},
        {"outer_over": 8},
        {"before": chunk(b"note", b"odd")},
        {"before": chunk(b"note", b"odd") + b"\0"},
        {"before": chunk(b"note", b"odd") + b" "},
        {"before": chunk(b"note", b"even") + bytes(6)},
        {"after": bytes(200_000)},
        {"after": b"\xff" * 512},
        {"after": bytes(3) + TAG},
    ],
    ids=lambda fault: "-".join(fault),
)
def test_wrong_sizes_and_padding_lose_and_add_no_sample(tmp_path, fault):
    read_as(wav(tmp_path, **fault), RATE, SIGNAL)


def moth(clock, zone):
    comment = (
        f"Recorded at {clock} 01/05/2024 ({zone}) by AudioMoth 24F319055FDF2F5B at medium gain"
    )
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment.encode().ljust(128, b"\0")))


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize(
    "tag",
    [
        moth("14:30:00", "UTC+2"),
        moth("12:30:00", "UTC"),
        moth("09:00:00", "UTC-3:30"),
        chunk(b"guan", b"GUANO|Version:1.0\nTimestamp: 2024-05-01T14:30:00+02:00\n\n"),
        chunk(b"bext", (bytes(320) + b"2024:05:0112.30.00").ljust(602, b"\0")),
    ],
    ids=["east", "UTC", "west", "GUANO", "bext"],
)
def test_a_recorders_own_time_beats_the_local_time_in_the_name(tmp_path, side, tag):
    path = wav(tmp_path, rate=192_000, name="20240501_143000.WAV", **{side: tag})
    assert read_as(path, 192_000, SIGNAL).time == START


def test_a_field_recorders_tracks_have_their_names(tmp_path):
    track = "<TRACK><INTERLEAVE_INDEX>{}</INTERLEAVE_INDEX><NAME>{}</NAME></TRACK>".format
    tag = chunk(b"iXML", (track(2, "Fan &amp; belt") + track(1, "Drive")).encode())
    assert open_file(wav(tmp_path, count=2, block=4, after=tag)).names == ("Drive", "Fan & belt")


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_lossy_sound_is_read_with_one_word_on_what_it_hides(tmp_path, suffix):
    tone = 0.1 * np.sin(np.arange(3 * RATE) * 0.1)
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.{suffix}", tone, RATE)
    path = tmp_path / f"a.{suffix}"
    read_as(path, RATE, [tone], atol=0.02)
    read_as(path, RATE, samples_of(open_file(path))[:, 2 * RATE :], atol=0, start_s=2)
    (doubt,) = (note for note in Archive([tmp_path]).notes if isinstance(note, Doubt))
    assert "and 1 more are lossy sound" in doubt


def test_a_file_too_large_for_one_measurement_is_cut(tmp_path, monkeypatch):
    for module in archives, measurements:
        monkeypatch.setattr(module, "MAX_SAMPLES", 256 * 3000)
    soundfile.write(path := tmp_path / "a.wav", np.zeros((4000, 256)), 2000)
    assert [block.frames for block in Archive([path]).measurements()] == [2000, 2000]
    with pytest.raises(DaqError, match=r"256 channels has 1,024,000 samples.*Shorten --measure"):
        Archive([path], measure_s=2)


def test_a_lack_of_memory_is_not_called_damage(tmp_path, monkeypatch):
    def read(*_):
        yield np.empty(2**60, np.uint8)

    monkeypatch.setattr(riff.Encoding, "read", read)
    with pytest.raises(DaqError, match=r"more memory than there is.*--measure"):
        samples_of(open_file(wav(tmp_path)))


@pytest.mark.parametrize("suffix", ["aiff", "caf", "au"])
def test_other_containers_of_sound_are_read_whole_or_refused(tmp_path, suffix):
    signal, path = noise(2000), tmp_path / f"a.{suffix}"
    soundfile.write(path, signal.T, 48_000, "PCM_24")
    read_as(path, 48_000, signal)
    path.write_bytes(path.read_bytes()[:-600])
    with pytest.raises(DaqError, match="is cut"):
        open_file(path)
