"""The recipe of each level. Retuning a level adds a recipe, and points the level at it."""

LEVELS = {1: 1, 2: 1, 3: 1, 4: 2, 5: 2, 6: 2, 7: 3, 8: 3, 9: 4}
DEFAULT_LEVEL = 6
