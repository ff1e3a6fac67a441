"""How this folder was written, by bayespanel at fa49212. Its files must never be written again.

The subjects are simulated. Reports and figures are left out, as nothing reads them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import bayespanel as bp

SETTINGS = """\
# A grey zone, on a panel with a category among the covariates and another among the markers.
outcome = "group"
case = "ill"
covariates = ["age", "sex"]
markers = ["conc", "ratio", "gene", "noise"]
id = "sample"
groups = "patient"
sensitivity = 0.8
specificity = 0.8
prevalence = 0.1
size = 3
max_size = 3
chains = 2
draws = 300
cv = 3
npc_splits = 2
outer_splits = 2

[prior]
expected_nonzero = 2

[table]
path = "table.csv"
"""


def subjects(count, seed):
    rng, ill = np.random.default_rng(seed), np.arange(count) % 2
    table = pd.DataFrame(
        {
            "sample": [f"S{seed}-{number}" for number in range(count)],
            "patient": [f"P{seed}-{number % (count - 10)}" for number in range(count)],
            "group": np.where(ill, "ill", "well"),
            "age": rng.normal(60 + 3 * ill, 8).round(),
            "sex": rng.choice(["F", "M"], count),
            "conc": rng.lognormal(3 + ill).round(2).astype(object),
            "ratio": rng.normal(-ill).round(3),
            "gene": np.array(["AA", "AG", "GG"])[rng.binomial(2, 0.25 + 0.4 * ill)],
            "noise": rng.normal(size=count).round(3),
        }
    )
    table.loc[2, "conc"], table.loc[3, "ratio"] = "<LOD", np.nan
    return table


if __name__ == "__main__":
    here = Path(__file__).parent
    subjects(160, 0).to_csv(here / "table.csv", index=False)
    new = subjects(60, 1)
    new.loc[4:7, "conc"], new.loc[8, "gene"] = [0, 1e6, ">ULOQ", 1e-3], "TT"
    new.to_csv(here / "new.csv", index=False)
    (here / "study.toml").write_text(SETTINGS, encoding="utf-8")

    result, new = (
        bp.run_study(here / "study.toml", out=here / "results"),
        pd.read_csv(here / "new.csv"),
    )
    result.panel.validate(new, "group", id="sample", subgroups="sex").save(here / "validation")
    table = pd.read_csv(here / "table.csv")
    model = bp.PanelClassifier(case="ill", markers=["conc", "gene"], chains=2, draws=300)
    model.fit(table, table["group"]).save(here / "model.nc")
    expected = {
        "summary": result.summary,
        "calls": result.panel.predict(new).to_dict("list"),
        "study_risks": result.model.predict_risk(new).tolist(),
        "model_risks": model.predict_risk(new).tolist(),
        "model_effects": model.summary().to_frame().to_dict("index"),
    }
    (here / "expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
    for folder in here / "results", here / "validation":
        shutil.rmtree(folder / "figures")
        (folder / "report.html").unlink()
