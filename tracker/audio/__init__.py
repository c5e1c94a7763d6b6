"""Audio input: decoding, PCM, resampling, the ring buffer, the microphone and augmentation."""
