"""The simulated inputs that the commands are timed on."""

from itertools import product
from pathlib import Path

import nptdms
import numpy as np
import soundfile
from scipy.io import savemat

from benchmarks.year import fill_year
from hi_daq.drive import Ramp, Tach
from hi_daq.simulator import Bearing, Simulator
from hi_daq.wav import write_wav


def write_input(path: Path, kind: str, size: int) -> None:
    """Write an input of a kind that `benchmarks.commands` names."""
    rate = 51_200
    wearing = Bearing("outer_race", 2, wear_s=(size / 2, size))
    if kind == "card":
        write_wav(path, Simulator([wearing], real_time=False, seconds=size, block_s=1).blocks())
    elif kind in ("files", "life"):
        path.mkdir()
        for n in range(size):
            samples = wearing.signal(rate, 0.1, start_s=n)
            soundfile.write(path / f"{1_700_000_000 + 60 * n}.wav", samples, rate, "PCM_24")
    elif kind == "route":
        for point, month in product(range(size), range(24)):
            (folder := path / f"point {point}").mkdir(parents=True, exist_ok=True)
            bearing = Bearing("outer_race", 2) if point % 10 == 0 and month > 17 else Bearing()
            samples = bearing.signal(rate, 4, seed=24 * point + month)
            name = f"{2025 + month // 12}-{month % 12 + 1:02}-05.wav"
            soundfile.write(folder / name, samples, rate, "PCM_24")
    elif kind == "classes":
        path.mkdir()
        classes = {"healthy": "none", "outer": "outer_race", "inner": "inner_race"}
        for label, defect in classes.items():
            soundfile.write(path / f"{label}.wav", Bearing(defect).signal(rate, size), rate)
        rows = [f"{label}.wav,{label}" for label in classes]
        (path / "recordings.csv").write_text("\n".join(["file,label", *rows]))
    elif kind == "cases":
        path.mkdir()
        rows = ["file,label,baseline,rpm,bearing"]
        soundfile.write(path / "new.wav", Bearing().signal(rate, 4, seed=size), rate, "PCM_24")
        for n in range(size):
            label, bearing = (
                ("faulty", Bearing("outer_race", 2)) if n % 2 else ("healthy", Bearing())
            )
            soundfile.write(path / f"{n}.wav", bearing.signal(rate, 4, seed=n), rate, "PCM_24")
            rows.append(f"{n}.wav,{label},new.wav,1800,6205")
        (path / "cases.csv").write_text("\n".join(rows))
    elif kind == "ramp":
        shaft = [Bearing("outer_race", 2, rpm=Ramp()), Tach(Ramp())]
        card = Simulator(
            shaft, rate_hz=rate, channels=(1, 2), real_time=False, seconds=size, block_s=1
        )
        write_wav(path, card.blocks())
    elif kind == "alarms":
        bearings = [Bearing("outer_race", 3) if n % 30 >= 20 else Bearing() for n in range(size)]
        seconds = [each.signal(12_800, 1, start_s=n) for n, each in enumerate(bearings)]
        soundfile.write(path, np.concatenate(seconds), 12_800, "PCM_24")
    elif kind == "year":
        fill_year(path, size, clips=10)
    elif kind == "tdms":
        with nptdms.TdmsWriter(path) as writer:
            for second in wearing.signal(rate, size).reshape(size, -1):
                channel = nptdms.ChannelObject("run", "ai0", second, {"wf_increment": 1 / rate})
                writer.write_segment([channel])
    elif kind == "mat":
        savemat(path, {"signal": wearing.signal(rate, size).astype(float), "fs": rate})
    elif kind == "csv":
        np.savetxt(path, wearing.signal(rate, size), "%.6f", header="g", comments="")
    else:
        soundfile.write(path, wearing.signal(rate, size), rate, "PCM_24")
