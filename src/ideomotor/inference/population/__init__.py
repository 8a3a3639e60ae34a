"""The population's posterior, from everyone's own fits."""
