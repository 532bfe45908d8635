"""The Provider interface, and its implementation for each API."""
