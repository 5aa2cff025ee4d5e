"""Where an account's next number may lie: "A density" in docs/format-fields.md."""

import numpy as np

from plain.decisions import folded


def as_double(x):
    return x.astype(np.int64).view(np.float64)


def as_integer(x):
    return x.view(np.int64).astype(np.float64)


def within(x, least, most):
    return np.minimum(np.maximum(x, least), most)


class Density:
    def __init__(self):
        self.humps = np.array([0.2] + [0.005] * 31)
        self.spikes = self.humps.copy()
        self.logs = as_integer(np.ones(32))
        self.differences = np.zeros(16)
        self.values = self.centres = self.widths = None

    def place_centres(self, values_and_scales, last_scale):
        self.values, scales = np.array(values_and_scales).T
        moved = self.values + self.differences
        self.centres = np.concatenate([self.values / scales, moved / last_scale])
        self.widths = as_double(self.logs)

    def mass_below(self, x, step):
        z = x - self.centres
        y = z - 0.5 * step
        by_humps = y / (abs(y) + self.widths) * self.humps
        return float(folded(by_humps + within((z - 2e-14) * 1e15, -1, 1) * self.spikes))

    def learn(self, number, visits):
        widths = self.widths
        half = 0.5 * number.last_unit
        error = abs(number.mantissa - self.centres)
        off = within((error - half) * 1e15, 0, 1)
        by_humps = self.humps * widths * half / ((widths + error) * (widths + error + half))
        by_spikes = self.spikes * (1 - off)
        rate = 1 / min(visits + 1, 24)
        gain = rate / folded(by_humps + by_spikes)
        self.humps = self.humps * (1 - rate) + by_humps * gain + rate * 1e-4
        self.spikes = self.spikes * (1 - rate) + by_spikes * gain + rate * 1e-4
        pull = off / min(visits + 0.25, 8)
        self.logs += (as_integer(np.maximum(error, half)) - self.logs) * pull
        old = self.differences[2]
        self.differences = number.mantissa * number.scale - self.values
        self.differences[2] = old + ((self.differences[2] + 1e-30) - old) / 8
