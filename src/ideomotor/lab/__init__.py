"""The experiments on screen. Nothing here imports JAX, and only a real window needs PsychoPy."""
