"""Rows in time: forward splits, trends and seasons."""
