"""What has gone out, and putting it right."""
