"""The engine's background work, each part on a thread of its own."""
