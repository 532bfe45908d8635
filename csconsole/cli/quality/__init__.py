"""What the commands on quality print. Each is imported only when it runs."""
