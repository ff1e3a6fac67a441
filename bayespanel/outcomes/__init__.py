"""What was observed of each subject, and the mathematics of modelling it."""
