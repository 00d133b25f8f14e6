"""MQTT: events, a heartbeat, a last will, and Home Assistant discovery."""
