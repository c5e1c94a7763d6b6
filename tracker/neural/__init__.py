"""The neural engine: CAM++ voiceprints."""
