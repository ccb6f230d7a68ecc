"""What every evaluation shares: error rates with intervals, and self-contained HTML pages."""
