"""Evaluation of voice classifiers on a label sheet, always split by person."""
