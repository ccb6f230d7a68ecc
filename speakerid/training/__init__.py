"""Training the models that recipes start from: a background, and the calibrator."""
