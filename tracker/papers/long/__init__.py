"""The SRE08 paper's systems for long recordings, and their fusion."""
