"""What a fit predicts: checks against the data, and scores on trials that it did not see."""
