"""Models predict symbols. They know nothing of archives."""
