"""Scoring the monitor, beside plain rivals, on recordings whose truth is known."""
