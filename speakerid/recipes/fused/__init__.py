"""The default recipes with a speaker network as one more extractor."""
