"""Training, and what it makes."""
