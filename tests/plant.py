"""A `Rig` in a plant: loads, stops and surroundings, with the default alarm settings."""

from dataclasses import replace

import numpy as np
from scipy import signal

from hi_daq.simulator import HEALTHY_RMS, Bearing
from tests.rig import GOOD, Rig

RATE_HZ = 12_800
WRECK = Bearing("outer_race", 10)
STANDSTILL_DB = -30


def hiss(samples, random):
    """A hose or a leak: the upper half of the spectrum, about 12 dB up."""
    noise = signal.sosfilt(_HIGH, random.standard_normal(samples.shape))
    return samples + 3 * HEALTHY_RMS * noise


def loose_mount(samples, random):
    return signal.sosfilt(_LOW, samples)


_HIGH = signal.butter(4, 3000, "highpass", fs=RATE_HZ, output="sos")
_LOW = signal.butter(4, 600, fs=RATE_HZ, output="sos")


def sensor(serial):
    return [{"name": "ch1", "channel": 1, "sensor": {"serial": serial}}]


class Plant(Rig):
    """One second is heard in `every` seconds. With an `rpm`, the speed comes from a topic."""

    def __init__(self, every=1, rpm=None, **settings):
        self.every, self.rpm, self._random = every, rpm, np.random.default_rng(0)
        machine = {"machine": [{"name": "pump", "rpm_topic": "pump/rpm"}]} if rpm else {}
        super().__init__(capture={"every": every}, **machine | settings)

    def play(self, seconds, bearing=GOOD, gain_db=0, sound=None):
        """The readings of so long a time. `sound` is one of the functions above."""

        def change(samples):
            samples = samples * 10 ** (gain_db / 20)
            return sound(samples, self._random) if sound else samples

        if self.rpm:
            self.monitor.operate("pump", rpm=self.rpm)
            bearing = replace(bearing, rpm=self.rpm)
        return self.feed(round(seconds / self.every), bearing, change=change, rate_hz=RATE_HZ)

    def stand(self, seconds):
        return self.play(seconds, gain_db=STANDSTILL_DB)

    @property
    def standing(self):
        return {each.kind for each in self.alarm.standing}


def running_plant(every=1, **settings):
    """Learned from 30 measurements or, if they are minutes apart, with the default times."""
    if every < 60:
        plant = Plant(every, learning={"run_in": 0, "learn": 30 * every}, **settings)
        readings = plant.play(35 * every)
    else:
        plant = Plant(every, learning={}, **settings)
        readings = plant.play(80 * 60)
    assert readings[-1].state == "running"
    return plant


def in_danger(every=1, **settings):
    plant = running_plant(every, **settings)
    plant.play(10 * every, WRECK)
    assert plant.alarm.level == "danger"
    return plant
