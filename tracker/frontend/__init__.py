"""Frame-level analysis: filterbanks, cepstra, voice activity, energy tags and conditions."""
