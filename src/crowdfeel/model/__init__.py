"""A trained model: training it, predicting with it, and saving, opening and exporting it."""
