"""Running a user's model that writes text."""
