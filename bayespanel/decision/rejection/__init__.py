"""Classifiers that may answer "indeterminate", at a cost (Charoenphakdee and others 2021)."""
