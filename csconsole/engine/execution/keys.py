"""The key of an action."""

import hashlib
import json


def action_key(pipeline: str, site: str, job_key: str, path: str) -> str:
    """Made of no row id, so that it is the same after a retry or a restore."""
    identity = json.dumps([pipeline, site, job_key, path])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]
