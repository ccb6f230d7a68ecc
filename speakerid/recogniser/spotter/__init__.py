"""The spotter: how well a phrase fits."""
