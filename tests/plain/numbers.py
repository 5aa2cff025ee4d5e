"""Reading numbers, and predicting their digits: "Numbers" in docs/format-fields.md."""

from collections import defaultdict, deque

from plain.arithmetic import f32
from plain.decisions import raw
from plain.densities import Density
from plain.fields import DIGITS, joined, slot


class Number:
    """The one that is being read."""

    def __init__(self):
        self.mantissa = self.last_unit = 0.0
        self.unit = self.scale = 1.0
        self.count = self.group = self.colons = self.shape = 0
        self.point = self.is_expected = False

    def add_digit(self, d):
        if self.group > 0 and self.colons == 0 and not self.point:
            self.scale *= 10
        self.mantissa += d * self.unit
        self.last_unit = self.unit
        self.unit *= 0.1
        self.count += 1
        self.group += 1
        self.shape += 1

    def mark(self, byte):
        self.group = 0
        self.shape = 16 * self.shape + (byte & 15)


class Account:
    def __init__(self):
        self.key = self.visits = self.memo = 0
        self.last = self.last_scale = self.step = self.earlier = self.earlier_scale = 0.0
        self.density = Density()


class NumberLane:
    def __init__(self, memos, latest):
        self.memos, self.latest = memos, latest
        self.accounts = defaultdict(Account)
        self.account = self.entity = None
        self.low = self.middle = self.high = 0.0
        self.trust = self.bit = 0

    def state(self, depth):
        return self.trust + 2 * (depth > 0) + self.bit if self.trust else 0

    def find(self, key, value):
        self.account = account = self.accounts[slot(key, 11)]
        self.entity = 2 * slot(joined(key, value), 14)
        if account.key != key or account.step == 0:
            account.key, account.visits, account.memo, account.step = key, 0, 0, 1.0
            account.last, account.last_scale = self.latest[0]
            account.earlier, account.earlier_scale = self.latest[0]

    def end(self, number, value):
        account = self.account
        if number.is_expected:
            account.visits += 1
            account.density.learn(number, account.visits)
        if value != account.last:
            account.earlier, account.earlier_scale = account.last, account.last_scale
        account.last, account.last_scale, account.step = value, number.scale, number.last_unit
        account.memo = 2 * slot(number.shape, 14)
        self.memos[self.entity], self.memos[self.entity + 1] = value, number.scale

    def place_centres(self):
        account, memos = self.account, self.memos
        if account.visits == 0:
            account.density = Density()
        values_and_scales = [
            (account.last, account.last_scale),
            (account.earlier, account.earlier_scale),
            (account.last, account.last_scale),
            (memos[account.memo], account.last_scale),
            (memos[self.entity], memos[self.entity + 1]),
            *self.latest,
        ]
        account.density.place_centres(values_and_scales, account.last_scale)

    def predict(self, number, lo, mid, hi, last_lo):
        """`last_lo` is None at the byte's first node that parts digits."""
        account = self.account

        def F(d):
            return account.density.mass_below(number.mantissa + d * number.unit, account.step)

        if last_lo is None:
            self.low, self.high = F(lo), F(hi)
        elif lo == last_lo:
            self.high = self.middle
        else:
            self.low = self.middle
        self.middle = F(mid)
        zeros = max(self.middle - self.low, 0) + 1e-14 * (mid - lo)
        ones = max(self.high - self.middle, 0) + 1e-14 * (hi - mid)
        odds = int(raw(f32(ones))) - int(raw(f32(zeros)))
        experience = sum(visits <= account.visits for visits in (1, 4, 16))
        self.trust = 4 * (1 + min(abs(odds) >> 21, 62) + 63 * experience)
        self.bit = int(odds > 0)


class Numbers:
    def __init__(self, fields, lane_count):
        self.fields = fields
        self.memos = [1.0] * 2**15
        self.latest = deque([(0.0, 1.0)] * 11, maxlen=11)  # Values and scales, from the latest
        self.lanes = [NumberLane(self.memos, self.latest) for _ in range(lane_count)]
        self.number = Number()
        self.last_lo = None

    def observe(self, byte):
        number = self.number
        self.last_lo = None
        if byte in DIGITS:
            if number.count == 0 and not number.is_expected:
                self.find()
            number.add_digit(DIGITS.index(byte))
            if number.count == 14:
                self.end()
        elif number.count == 0:
            number.is_expected = False
        elif number.point or number.group == 0:
            self.end()
        elif byte == ord(":") and number.colons < 2 and number.group <= 2:
            number.colons += 1
            number.unit = number.last_unit / 6
            number.mark(byte)
        elif byte == ord(".") or (
            byte == ord(",") and number.colons == 2 and not self.fields.is_table
        ):
            number.point = True
            number.mark(byte)
        else:
            self.end()

    def find(self):
        fields, features = self.fields, self.fields.features
        keys_and_values = [
            (joined(fields.path ^ fields.label, fields.numbers), features.VALUE_1),
            (joined(fields.recent, fields.column), features.VALUE_2),
        ]
        for lane, (key, value) in zip(self.lanes, keys_and_values, strict=False):
            lane.find(key, value)

    def end(self):
        number = self.number
        value = number.mantissa * number.scale
        for lane in self.lanes:
            lane.end(number, value)
        self.memos[2 * slot(number.shape, 14)] = value
        self.latest.appendleft((value, number.scale))
        self.fields.numbers += 1
        self.number = Number()

    def predict(self, node):
        digits_of_0, digits_of_1 = (child.digits for child in node.children)
        if not (digits_of_0 and digits_of_1):
            for lane in self.lanes:
                lane.trust = 0
            return
        lo, mid, hi = digits_of_0[0], digits_of_1[0], digits_of_1[-1] + 1
        number = self.number
        if not number.is_expected:
            if number.count == 0:
                self.find()
            for lane in self.lanes:
                lane.place_centres()
            number.is_expected = True
        for lane in self.lanes:
            lane.predict(number, lo, mid, hi, self.last_lo)
        self.last_lo = lo
