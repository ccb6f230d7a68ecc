"""`speakerid voice`: measure sustained vowels, and train, use and evaluate their classifiers."""

import click

from speakerid.cli.voice.recordings import classify, measure
from speakerid.cli.voice.reports import evaluate, score
from speakerid.cli.voice.training import calibrate, train


@click.group(commands=[measure, train, classify, evaluate, score, calibrate])
def voice() -> None:
    """Measure and classify sustained /a/ vowels. This is a research tool, not a diagnosis.

    A SHEET is a CSV file with the columns path, label and subject, and optionally age and sex.
    To measure or classify, it needs only path.
    """
