"""Linear and logistic mixed models by maximum likelihood, with their tests and contrasts."""
