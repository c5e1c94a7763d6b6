"""Running streams: their input, their scheduling and the delivery of their events."""
