"""The states of a context: "Histories" in docs/format-mixing.md."""


def after(history, bit):
    *counts, last = history
    counts[bit] = min(counts[bit] + 1, 40)
    if (c := counts[1 - bit]) > 3:
        counts[1 - bit] = 3 + (c - 3) * 3 // 5
    return *counts, (2 * last + bit) & 7 if sum(counts) <= 12 else bit


def number_states():
    histories = [(0, 0, 0)]
    next_state = []
    for history in histories:  # The list grows as new ones are reached.
        followers = after(history, 0), after(history, 1)
        histories += [follower for follower in followers if follower not in histories]
        next_state.append([histories.index(follower) for follower in followers])
    return histories, next_state


HISTORIES, NEXT_STATE = number_states()
"""`HISTORIES[state]` is `(zeros, ones, last)`. `NEXT_STATE[state][bit]` is a state."""
