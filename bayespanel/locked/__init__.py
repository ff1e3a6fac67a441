"""The locked test. Loading and scoring it needs neither numba, Stan nor scikit-learn."""
