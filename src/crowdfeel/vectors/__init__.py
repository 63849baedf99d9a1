"""From inputs and judged items to the vectors that estimators and predictors take."""
