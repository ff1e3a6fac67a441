"""Small files in the shape of each vendor's export. All values are invented."""

import numpy as np
import pandas as pd

IDS = [f"S{number:02}" for number in range(1, 9)]
VALUES = np.round(np.random.default_rng(0).uniform(20, 30, (8, 3)), 2)
NAMES = ["IL6", "TNF", "CRP"]
GROUPS = ["ill", "well"] * 4


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def by_marker(*left):
    """A row for each marker: these entries, then its values."""
    return [[*(cells[j] for cells in left), *VALUES[:, j]] for j in range(3)]


def olink_long(values=VALUES, ids=IDS, assays=NAMES, first_assay=1):
    rows = [
        (id, "SAMPLE", f"OID{first_assay + j:05}", name, "assay", values[i, j], "PASS", "PASS")
        for i, id in enumerate(ids)
        for j, name in enumerate(assays)
    ]
    names = ["SampleID", "SampleType", "OlinkID", "Assay", "AssayType", "NPX", "SampleQC"]
    return pd.DataFrame(rows, columns=[*names, "AssayQC"])


def olink_wide():
    grades = [("Pass", "Fail" if id == "S08" else "Pass") for id in IDS]
    return [
        ["project", "version 1"],
        ["NPX data"],
        ["Panel", "One", "One", "Two", "One", "One", "Two"],
        ["Assay", *NAMES, "Inc Ctrl 1", "QC Warning", "QC Warning"],
        ["Uniprot ID", "P1", "P2", "P3"],
        ["OlinkID", "OID00001", "OID00002", "OID00003", "OID00009"],
        [],
        *([id, *row, 1.5, *qc] for id, row, qc in zip(IDS, VALUES, grades, strict=True)),
        *[["CONTROL_SAMPLE_AS 1", 1, 2, 3, 1.5, "Pass", "Pass"]] * 2,
        [],
        ["LOD", 25, 1, 1, 1],
        ["Missing Data freq.", 0.5, 0, 0, 0],
    ]


def adat():
    above = {
        "SeqId": [f"100{j}-1" for j in range(5)],
        "Target": ["IL6", "TNF-α", "CRP", "HCE", "Fc"],
        "Organism": ["Human"] * 4 + ["Mouse"],
        "Type": ["Protein"] * 3 + ["Hybridization Control Elution", "Protein"],
    }
    left = ["PlateId", "SampleId", "SampleType", "RowCheck"]
    return [
        *(["^HEADER"], ["!Version", "1.2"]),
        *(["^COL_DATA"], ["!Name", *above], ["!Type", *["String"] * 4]),
        *(["^ROW_DATA"], ["!Name", *left], ["!Type", *["String"] * 4], ["^TABLE_BEGIN"]),
        *([*[""] * 4, name, *cells] for name, cells in above.items()),
        [*left, *[""] * 6],
        *(
            ["p1", id, "Sample", "PASS", "", *row, 7, 8]
            for id, row in zip(IDS, VALUES, strict=True)
        ),
        ["p1", "S09", "Sample", "FLAG", "", 1, 2, 3, 4, 5],
        *[["p1", "CAL", "Calibrator", "PASS", "", 1, 2, 3, 4, 5]] * 2,
    ]


def maxquant():
    quantities = [f"{kind} {id}" for kind in ("LFQ intensity", "Intensity") for id in IDS]
    return [
        ["Protein IDs", "Peptides", *quantities, "Intensity", "Reverse", "Potential contaminant"],
        *([*row, *[9] * 9, "", ""] for row in by_marker(NAMES, [4, 5, 6])),
        ["P9", 1, 0, *[5] * 16, "", ""],
        ["REV__P1", 1, *[5] * 17, "+", ""],
        ["P2;CON__P2", 1, *[5] * 17, "", "+"],
    ]


def diann():
    return [
        ["Protein.Group", "Genes", "N.Sequences", *(rf"D:\runs\{id}.raw" for id in IDS)],
        *by_marker(NAMES, "abc", [4, 5, 6]),
        ["P9", "d", 1, 0, *[5] * 7],
        ["cRAP-P1", "e", 1, *[5] * 8],
    ]


def qpcr():
    wells = [
        ["FALSE", id, name, "UNKNOWN", round(VALUES[i, j] + error, 2)]
        for i, id in enumerate(IDS)
        for j, name in enumerate(NAMES)
        for error in (-0.2, 0.05, 0.15)
    ]
    wells += [["TRUE", "S01", "IL6", "UNKNOWN", 12], ["FALSE", "water", "IL6", "NTC", 38]]
    return [
        *([f"Setting {number}", "on"] for number in range(70)),
        [],
        ["Well", "Omit", "Sample Name", "Target Name", "Task", "CT"],
        *([number, *well] for number, well in enumerate(wells, 1)),
        [],
        ["Analysis Type", "Singleplex"],
    ]


def geo():
    return [
        ["!Series_title", '"A study, invented"'],
        [],
        ["!Sample_title", *(f'"patient {id}"' for id in IDS)],
        ["!Sample_characteristics_ch1", *(f'"group: {group}"' for group in GROUPS)],
        ["!Sample_characteristics_ch1", '""', *['"age: 50"'] * 7],
        ["!series_matrix_table_begin"],
        ['"ID_REF"', *(f'"{id}"' for id in IDS)],
        *by_marker([f'"{name}"' for name in NAMES]),
        ["!series_matrix_table_end"],
    ]


def workbench():
    factors = [f"group:{group} | diet:usual" for group in GROUPS]
    return [
        ["#METABOLOMICS WORKBENCH STUDY_ID:ST000000"],
        *(["SUBJECT_SAMPLE_FACTORS  ", "-", *pair] for pair in zip(IDS, factors, strict=True)),
        *(["MS_METABOLITE_DATA_START"], ["Samples", *IDS], ["Factors", *factors]),
        *by_marker(NAMES),
        *(["MS_METABOLITE_DATA_END"], ["#END"]),
    ]


def nightingale():
    return [
        ["", "", "A laboratory"],
        ["Sample has remarks", "", "Interleukin", "Necrosis factor", "Protein"],
        ["", "Sample id", *NAMES],
        ["", "Unit", "mmol/l", "mmol/l", "%"],
        ["", "Success %", 1, 0.98, 1],
        ["", "Group", "Inflammation"],
        *(["x" * (id == "S02"), id, *row] for id, row in zip(IDS, VALUES, strict=True)),
    ]


def metabolon():
    return [
        ["", "", "SAMPLE NAME", *IDS],
        ["", "", "RUN DAY", *[1, 2] * 4],
        ["BIOCHEMICAL", "COMP ID", "Group   HMDB", *GROUPS],
        *by_marker(NAMES, [11, 12, 13], ["H1", "", "H3"]),
    ]


def luminex():
    def block(kind, shift):
        wells = [
            (id, row + e + shift) for id, row in zip(IDS, VALUES, strict=True) for e in (-1, 1)
        ]
        wells += [("Background0", [1, 1, 1]), ("Standard1", [900] * 3)]
        lines = ([f'"{n}(1,A{n})"', id, *row, 300] for n, (id, row) in enumerate(wells, 1))
        return [["DataType:", kind], ["Location", "Sample", *NAMES, "Total Events"], *lines, []]

    return [["Program", "xPONENT"], [], ["Results"], *block("Median", 5), *block("Net MFI", 0)]


def feature_counts():
    header = ["Geneid", "Chr", "Start", "End", "Strand", "Length", *(f"bam/{id}.bam" for id in IDS)]
    return [
        ["# Program:featureCounts"],
        header,
        *by_marker(NAMES, "112", "555", "999", "+-+", "444"),
    ]


def htseq():
    return [
        ["gene", *IDS],
        *by_marker(NAMES),
        ["__no_feature", *range(8)],
        ["__ambiguous", *[3] * 8],
    ]


def label_row():
    return [["Sample", *IDS], ["Label", *GROUPS], *by_marker(NAMES)]


def plain():
    rows = zip(IDS, GROUPS, VALUES, strict=True)
    return [["id", "group", *NAMES, "note"], *([id, g, *row, "ok"] for id, g, row in rows)]


_LONG = olink_long()
FILES = {
    "plain.csv": plain(),
    "olink_long.csv": [list(_LONG), *_LONG.to_numpy().tolist()],
    "olink_wide.xlsx": olink_wide(),
    "soma.adat": adat(),
    "proteinGroups.txt": maxquant(),
    "pg_matrix.tsv": diann(),
    "qpcr.csv": qpcr(),
    "series_matrix.txt": geo(),
    "mwtab.txt": workbench(),
    "nightingale.xlsx": nightingale(),
    "metabolon.xlsx": metabolon(),
    "xponent.csv": luminex(),
    "feature_counts.txt": feature_counts(),
    "htseq.tsv": htseq(),
    "label_row.csv": label_row(),
}


def as_grid(rows):
    return pd.DataFrame([dict(enumerate(row)) for row in rows])


def write(path, rows):
    if path.suffix == ".xlsx":
        as_grid(rows).to_excel(path, header=False, index=False)
    else:
        path.write_text(text(rows, "," if path.suffix == ".csv" else "\t"), encoding="utf-8")
    return path
