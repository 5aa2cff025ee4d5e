"""Bytes and numbers, read in order."""


class Damaged(ValueError):
    """The archive breaks a rule of the format."""


def require(condition, complaint):
    if not condition:
        raise Damaged(complaint)


class Reader:
    def __init__(self, data):
        self.data = data
        self.position = 0

    def at_end(self):
        return self.position == len(self.data)

    def take(self, size):
        require(self.position + size <= len(self.data), "the data ends too soon")
        self.position += size
        return self.data[self.position - size : self.position]

    def skip(self, expected):
        """Takes these bytes if they come next, and tells whether they did."""
        found = self.data.startswith(expected, self.position)
        if found:
            self.position += len(expected)
        return found

    def number(self):
        value = 0
        for place in range(9):
            (byte,) = self.take(1)
            value |= (byte & 127) << 7 * place
            if byte < 128:
                return value
        raise Damaged("a number has more than nine bytes")
