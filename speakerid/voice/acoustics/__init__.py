"""What a voice clinic measures in a sustained vowel, from plain arrays of 16 kHz samples."""
