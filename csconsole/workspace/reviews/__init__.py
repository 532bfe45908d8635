"""Settling a review: with an edit from an editor or a file, or with a note for a redraft."""
