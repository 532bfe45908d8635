"""What has gone out through a `once`, and its corrections."""
