"""Where in its record a byte stands: "Fields" in docs/format-fields.md."""

from enum import Enum

from plain.arithmetic import GOLDEN, SPREADER, wrap

Role = Enum("Role", "RECORD_END SEPARATOR QUOTE DELIMITER JOINER DIGIT LETTER")
DIGITS = b"0123456789"


def joined(d, v):
    return wrap(((d ^ (d >> 32)) + 1) * GOLDEN + v)


def slot(d, k):
    return (wrap(d * SPREADER) >> (64 - k)) & (2**k - 1)


def role_of(byte, record_end, separator):
    if byte == record_end:
        return Role.RECORD_END
    if byte == separator:
        return Role.SEPARATOR
    if byte == ord('"'):
        return Role.QUOTE
    if byte in b" \t\n\r,;|=:()[]{}<>":
        return Role.DELIMITER
    if 0x21 <= byte <= 0x7E and not chr(byte).isalnum():
        return Role.JOINER
    return Role.DIGIT if byte in DIGITS else Role.LETTER


class Fields:
    """It keeps the names in capitals among the cursor's `features`."""

    def __init__(self, features, record_end, separator):
        self.features = features
        self.roles = [role_of(byte, record_end, separator) for byte in range(256)]
        self.is_table = separator != record_end
        self.last_role = Role.LETTER
        self.cells = [0] * 2**12
        self.recent = self.digits = self.label = self.column = self.path = self.numbers = 0
        self.field = self.cell = self.form = 0
        self.quoted = self.is_value = False
        features.TEMPLATE = features.VALUE_1 = features.VALUE_2 = features.FIRST_VALUE = 0

    def observe(self, byte):
        features = self.features
        role = self.roles[byte]
        if role is Role.SEPARATOR and self.quoted:
            role = Role.DELIMITER
        masked = ord("0") if role is Role.DIGIT else byte
        if role is not Role.DIGIT or self.digits == 0:
            self.recent = wrap((masked + 1) * SPREADER + (self.recent << 5))
            features.TEMPLATE = wrap(features.TEMPLATE * GOLDEN + masked + 1)
        self.digits = self.digits + 1 if role is Role.DIGIT else 0
        self.observe_path(byte, role)
        if role in (Role.SEPARATOR, Role.RECORD_END) or (
            not self.is_table and role in (Role.DELIMITER, Role.QUOTE)
        ):
            self.end_cell(role)
        else:
            self.cell = wrap(self.cell * GOLDEN + byte + 1)
            self.form = wrap(self.form * GOLDEN + masked + 1)
        self.last_role = role

    def observe_path(self, byte, role):
        if role is Role.LETTER:
            self.label = wrap((self.label if self.last_role is Role.LETTER else 0) * GOLDEN + byte)
        elif role in (Role.SEPARATOR, Role.RECORD_END):
            self.column = self.column + 1 if role is Role.SEPARATOR else 0
            self.path = self.column
            self.quoted = False
            self.label = self.numbers = 0
        elif role in (Role.DELIMITER, Role.QUOTE):
            if role is Role.QUOTE:
                self.quoted = not self.quoted
            if byte != self.features.LAST_BYTE:
                self.path = joined(self.path, byte)
                self.numbers = 0

    def end_cell(self, role):
        features = self.features
        self.cells[slot(self.field, 12)] = self.cell
        if self.is_value and (self.cell != 0 or self.is_table):
            features.VALUE_2, features.VALUE_1 = features.VALUE_1, self.cell
            if features.FIRST_VALUE == 0:
                features.FIRST_VALUE = self.cell
        self.cell = self.form = 0
        self.is_value = False
        self.field = joined(self.path, self.label)
        if role is Role.RECORD_END:
            features.TEMPLATE = features.FIRST_VALUE = 0

    def set_features(self):
        """For a mixed byte."""
        features = self.features
        features.FIELD_NAME = self.field
        features.FIELD_SET = slot(self.field, 10)
        features.CELL = self.cell
        features.CELL_ABOVE = self.cells[slot(self.field, 12)]
        features.CELL_IN_FIELD = joined(self.field, self.cell)
        features.FORM_IN_FIELD = joined(self.field, self.form)
        features.DIGITS = min(self.digits, 15)
        self.is_value = True
