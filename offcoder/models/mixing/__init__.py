"""`mixing:level=L`: context mixing, with one engine and a recipe for each level."""
