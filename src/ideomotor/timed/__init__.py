"""What every timed rule shares: lapses, fast guesses, the non-decision time and the kept window.

A rule says only how long a decision takes and where it ends. `responses` turns that into the
likelihood of a real person's trials, and `window` says which times could have been kept.
"""
