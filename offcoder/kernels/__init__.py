"""What every compiled part stands on: options, the disk cache, vectors and exact arithmetic."""
