"""Made-up faults of the whole machine over real healthy recordings, at many speeds.

The faults are made here, apart from the simulator, with random proportions.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft, signal

from benchmarks.quality.fault_records import records
from benchmarks.quality.tables import table
from hi_daq.source import Block
from hi_daq.units import GRAVITY_M_S2, Unit
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor
from hi_edge.messages import FAULT_KINDS, Event, Reading
from hi_inference.models import Models, load_models
from hi_inference.signal import Signal
from hi_inference.velocity import low_band, velocity_spectrum

FAULTS = ("imbalance", "misalignment", "looseness", "gear")
SPEEDS = (
    *(600, 742, 900, 994, 1000, 1195, 1340, 1480, 1493, 1500),
    *(1650, 1796, 1800, 2100, 2450, 2960, 2988, 3300, 3580, 3595),
)
_LEARNED_S, _FAULTY_S = 14, 10
_HEALTHY_MM_S = 0.7


@dataclass(frozen=True)
class Background:
    """A healthy bearing's samples in g, long enough for a run."""

    rig: str
    samples: np.ndarray
    rate_hz: int


def backgrounds(data: Path) -> list[Background]:
    """UESTC's, and CWRU's and HIT's played forwards and backwards, each at 0.7 mm/s."""
    found = []
    for record in records(data, set_aside=True):
        if record.truth == "none" and record.rig != "cwru_48k":
            source, rate_hz = record.open(), round(record.rate_hz)
            own = next(source.blocks(source.frames)).samples[0].astype(float)
            samples = np.resize(
                np.r_[own, own[::-1]] - own.mean(), (_LEARNED_S + _FAULTY_S) * rate_hz
            )
            found.append(
                Background(
                    record.rig, samples * _HEALTHY_MM_S / velocity_of(samples, rate_hz), rate_hz
                )
            )
    return found


def velocity_of(samples_g: np.ndarray, rate_hz: float) -> float:
    """The RMS from 10 to 1000 Hz in mm/s, by one transform of the whole."""
    hz = fft.rfftfreq(len(samples_g), 1 / rate_hz)
    inside = (hz >= 9.9) & (hz <= 1000)
    lines = fft.rfft(samples_g)[inside] / (2 * np.pi * hz[inside])
    return float(np.sqrt(2 * np.sum(abs(lines) ** 2)) / len(samples_g) * 1000 * GRAVITY_M_S2)


def made_up(fault: str, rpm: float, mm_s: float, background: Background, seed: int) -> np.ndarray:
    """The acceleration in g that a fault adds."""
    rng, rate_hz = np.random.default_rng(seed), background.rate_hz
    turns = np.arange(len(background.samples)) / rate_hz * rpm / 60
    between, teeth = rng.uniform, int(rng.integers(11, max(12, min(40, 54_000 // rpm))))
    velocities = {
        "imbalance": {1: 1, 2: between(0, 0.25), 3: between(0, 0.08)},
        "misalignment": {1: between(0.3, 1.3), 2: 1, 3: between(0, 0.5), 4: between(0, 0.1)},
        "looseness": {n: between(0.5, 1) / n**0.6 for n in range(1, 9)}
        | {n + 0.5: between(0, 0.3) for n in range(3)},
        "gear": {1: between(0, 0.4), teeth: 1, 2 * teeth: between(0, 0.3)}
        | {teeth + n: between(0.2, 0.6) / abs(n) for n in (-2, -1, 1, 2)},
    }[fault]
    tones = sum(
        n * v * np.sin(2 * np.pi * n * turns + between(0, 7)) for n, v in velocities.items()
    )
    tones *= mm_s / velocity_of(tones, rate_hz)
    if fault in ("looseness", "gear") and seed % 2:
        ringing = signal.iirpeak(between(2500, 6000), 6, fs=rate_hz)
        knocks = signal.lfilter(*ringing, np.diff(np.floor(turns), prepend=0))
        tones += knocks * (between(0.5, 2) * background.samples.std() / knocks.std())
    return tones


def played(
    background: Background, added: np.ndarray, rpm: float | None, models: Models, **point: object
) -> tuple[list[Reading], list[Event]]:
    """What the monitor says of a background that is learned, and then gets something added."""
    rate_hz = background.rate_hz
    config = Config.model_validate(
        {
            "learning": {"run_in": 0, "learn": f"{_LEARNED_S - 2}s"},
            "machine": [{"name": "fan", "rpm": rpm}],
            "point": [{"name": "fan", "channel": 1, **point}],
        }
    )
    monitor, messages = Monitor(config, models, replay=True), []
    samples = background.samples + added * (np.arange(len(added)) >= _LEARNED_S * rate_hz)
    for second, row in enumerate(np.float32(samples).reshape(-1, 1, rate_hz)):
        block = Block(row, rate_hz, second, units=(Unit("g"),))
        messages += monitor.process(block)[0].messages
    raised = [each for each in messages if isinstance(each, Event) and each.phase == "raised"]
    return [each for each in messages if isinstance(each, Reading)], raised


def trials(
    data: Path, first_seed: int = 0, step: int = 1
) -> Iterator[tuple[str, float, Counter[str]]]:
    """Each fault at each speed, in zone C and in zone D. The stated speed is up to 1% off."""
    every, models, seed = backgrounds(data), load_models(), first_seed
    for rpm in SPEEDS[::step]:
        for fault in FAULTS:
            for zone_mm_s in ((4.8, 6.8), (7.5, 18)):
                seed += 1 + (fault == FAULTS[-1])
                rng, background = np.random.default_rng(seed), every[seed % len(every)]
                added = made_up(fault, rpm, rng.uniform(*zone_mm_s), background, seed)
                readings, events = played(background, added, rpm * rng.uniform(0.99, 1.01), models)
                causes = [each.cause for each in events if each.kind == "vibration"]
                kinds = {each.kind for each in events}
                yield (
                    fault,
                    rpm,
                    Counter(
                        {
                            "trials": 1,
                            "raised": bool(causes),
                            "right cause": causes[:1] == [fault],
                            "bearing fault": bool(kinds & set(FAULT_KINDS)),
                            "sensor fault": "sensor_fault" in kinds,
                            "HI under 0.8": (readings[-1].hi or 0) < 0.8,
                        }
                    ),
                )


def deviations(data: Path) -> list[float]:
    """Of each record's velocity, over up to 10 s, from that of one faded transform."""
    found = []
    for record in records(data, set_aside=True):
        samples = next(record.open().blocks(round(10 * record.rate_hz))).samples[0]
        fade = signal.windows.tukey(len(samples), 0.25 * record.rate_hz / len(samples))
        faded = (samples - samples.mean()) * fade / np.sqrt(np.mean(fade**2))
        band = low_band(Signal(samples, record.rate_hz))
        ours = velocity_spectrum(band, 1000 * GRAVITY_M_S2, integrate=True).rms
        found.append(abs(ours / velocity_of(faded, record.rate_hz) - 1))
    return found


def evaluate(data: Path, work: Path) -> str:
    """The figures, in Markdown. The rules were chosen on the seeds under 1000."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for fault, _, own in trials(data, first_seed=1000):
        counts[fault].update(own)
    rows = [
        {"fault": fault} | {key: str(int(n)) for key, n in own.items()}
        for fault, own in counts.items()
    ]
    off = np.array(deviations(data))
    return (
        f"{table(rows)}\n\nThe velocity of {(off <= 0.02).sum()} of {len(off)} records is within "
        f"2% of the reference; the median is {np.median(off):.2%} and the worst {off.max():.1%}."
    )
