import pytest

from hi_daq.bursts import Bursts
from hi_daq.errors import CardLostError, DaqError
from hi_daq.simulator import Simulator
from hi_edge.capture import thread as module
from hi_edge.capture.thread import Capture
from hi_edge.config.capture import CaptureSettings
from tests.broker import wait_until
from tests.running import RATE_HZ, Card


def take_all(capture):
    taken = []
    while not capture.finished:
        taken += filter(None, [capture.take(0.01)])
    return taken


def test_a_stalled_reader_costs_samples_that_are_all_counted(monkeypatch):
    monkeypatch.setattr(module, "_QUEUE_SAMPLES", 0)
    card = Card()
    with Capture(card, CaptureSettings()) as capture:
        card.play(10)
        wait_until(lambda: capture.dropped == 6 * RATE_HZ)
        assert [capture.take(1).lost for _ in range(4)] == [0] * 4
        card.play(1)
        card.close()
        (last,) = take_all(capture)
    assert (last.lost, last.time, capture.dropped) == (6 * RATE_HZ, 1.7e9 + 10, 0)


def test_a_patient_capture_drops_nothing():
    source = Simulator(rate_hz=RATE_HZ, channels=[1], real_time=False, seconds=50)
    with Capture(source, CaptureSettings(), patient=True) as capture:
        assert [each.lost for each in take_all(capture)] == [0] * 50


@pytest.mark.parametrize(("every", "count"), [(None, 7), (0.3, 3)])
def test_a_duration_gives_the_measurements_that_fit_in_it(every, count):
    source = Simulator(rate_hz=RATE_HZ, bursts=Bursts(0.1, every) if every else None)
    with Capture(source, CaptureSettings(measure=0.1, every=every), duration_s=0.7) as capture:
        assert [each.frames for each in take_all(capture)] == [RATE_HZ // 10] * count


def test_a_stop_gives_no_scrap_of_a_measurement():
    card = Card()
    with Capture(card, CaptureSettings()) as capture:
        card.play(5, seconds=0.25)
        assert capture.take(60).frames == RATE_HZ
        capture.stop()
    assert take_all(capture) == []


def test_a_driver_that_hangs_ends_the_capture(monkeypatch):
    monkeypatch.setattr(module, "_SILENCE_S", 0)
    with (
        Capture(Card(), CaptureSettings(measure=0.05)) as capture,
        pytest.raises(DaqError, match="stopped answering"),
    ):
        take_all(capture)


def test_a_card_that_comes_back_with_wrong_settings_ends_the_capture():
    def reopen():
        raise DaqError("No such rate.")

    card = Card()
    card.put(CardLostError("Unplugged."))
    with (
        Capture(card, CaptureSettings(), reopen=reopen) as capture,
        pytest.raises(DaqError, match="rate"),
    ):
        take_all(capture)
