"""The gateway: a loopback endpoint through which any SDK makes metered calls.

It runs in the process that holds the store, and is imported when a step first asks for it.
"""
