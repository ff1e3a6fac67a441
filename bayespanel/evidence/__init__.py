"""How much a predictor tells about the outcome, measured on subjects it has not seen."""
