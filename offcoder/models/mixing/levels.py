"""The recipe of each level. Retuning a level adds a recipe, and points the level at it."""

LEVELS = {1: 1, 2: 1, 3: 1, 4: 6, 5: 6, 6: 6, 7: 9, 8: 9, 9: 9}
DEFAULT_LEVEL = 6
