"""`[http]`: a health check, metrics and a webhook, served by the engine's process."""
