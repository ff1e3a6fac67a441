"""Fitting and scoring any scikit-learn classifier on parts of a cohort."""
