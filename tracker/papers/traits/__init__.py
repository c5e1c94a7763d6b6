"""What can be measured of a voice, and how far apart that puts two of them."""
