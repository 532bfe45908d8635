"""The process that the user started keeps the engine running, as its child."""
