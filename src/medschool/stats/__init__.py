"""Intervals and calibration, without torch."""
