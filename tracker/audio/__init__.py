"""Sound in: decoding, resampling, buffering and the microphone."""
