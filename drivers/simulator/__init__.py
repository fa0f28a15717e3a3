"""Simulated solar plants that know which source feeds their load: one typical pond, or any number of random sites."""
