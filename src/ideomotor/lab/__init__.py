"""Starts the experiments. What happens on screen is in `ideomotor_lab`."""
