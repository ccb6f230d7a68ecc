"""The back end: centring, NAP, cosines and cohort statistics, for any extractor."""
