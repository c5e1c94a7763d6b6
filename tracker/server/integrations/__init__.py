"""Sources and sinks beside the API: phones, the microphone and MQTT."""
