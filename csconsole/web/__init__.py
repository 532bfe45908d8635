"""`[http]`: the pages for a phone, webhooks, health and metrics, served by the engine's process."""
