"""What pins the stored formats: inputs made from seeds, archives, and digests of the encoder."""
