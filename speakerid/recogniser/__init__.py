"""The recogniser's stages. Each takes arrays, returns arrays, and knows nothing of the next."""
