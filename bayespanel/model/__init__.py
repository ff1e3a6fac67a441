"""The hierarchical-shrinkage logistic model, its priors and its diagnostics."""
