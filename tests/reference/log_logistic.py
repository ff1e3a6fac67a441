"""Writes log_logistic_*.csv: censored log-logistic times, and what lifelines 0.30.3 makes of them.

It is run by hand, because lifelines would hold the tests to an older pandas.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import LogLogisticAFTFitter

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.standard_normal((600, 2)).round(3), columns=["a", "b"])
onset = 4 * np.exp((rng.logistic(size=len(X)) - X @ [0.9, -0.5]) / 1.6)
lost = rng.uniform(1, 14, len(X))
table = X.assign(time=np.minimum(onset, lost).round(4), event=1 * (onset < lost))
fit = LogLogisticAFTFitter().fit(table, "time", "event")
risks = 1 - fit.predict_survival_function(X, times=[2.0, 5.0]).T
table.join(risks.round(4).set_axis(["risk_2", "risk_5"], axis=1)).to_csv(
    Path(__file__).with_name("log_logistic_subjects.csv"), index=False
)
# An accelerated time, multiplied by the shape, is a log odds ratio.
shape = -np.exp(fit.params_["beta_", "Intercept"])
effects = {"coef": shape * fit.params_["alpha_"], "se": -shape * fit.standard_errors_["alpha_"]}
pd.DataFrame(effects).loc[list(X)].to_csv(Path(__file__).with_name("log_logistic_effects.csv"))
