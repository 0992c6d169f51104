"""The speech engine. Nothing here knows about tuning."""
