"""From samples to the frames that models see."""
