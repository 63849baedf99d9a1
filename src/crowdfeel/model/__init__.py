"""An encoder, an estimator and the names of things: train, predict, save and load."""
