"""Classifiers that may answer "indeterminate", at a stated cost (Charoenphakdee and others 2021)."""
