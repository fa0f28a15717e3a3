"""Simpler methods to compare the detector with, and the comparisons."""
