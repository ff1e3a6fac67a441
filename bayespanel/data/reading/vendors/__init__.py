"""Vendors' exports. To add one, write a file that defines a `Vendor`, and list it here."""

from ...columns import bare_name
from ..containers.grid import Grid
from ..export import Export, Vendor
from . import (
    counts,
    diann,
    geo,
    luminex,
    maxquant,
    metaboanalyst,
    metabolon,
    nightingale,
    olink,
    olink_wide,
    qpcr,
    somascan,
    workbench,
)

# The first to recognise a file reads it, so the loosest signatures come last.
VENDORS: tuple[Vendor, ...] = (
    somascan.VENDOR,
    geo.VENDOR,
    workbench.VENDOR,
    luminex.VENDOR,
    olink_wide.VENDOR,
    olink.VENDOR,
    maxquant.VENDOR,
    diann.VENDOR,
    nightingale.VENDOR,
    metabolon.VENDOR,
    qpcr.VENDOR,
    counts.VENDOR,
    metaboanalyst.VENDOR,
)


def vendor_of(export: Export) -> Vendor | None:
    """None also if the user has said how the file is laid out."""
    source = export.source
    pointed = source.header_row or source.values or source.marker_names
    for vendor in VENDORS if len(export.grid) else ():
        declined = source.vendor == "none" or pointed or (vendor.long and source.layout == "wide")
        if not (declined and vendor.is_table) and vendor.recognises(export.grid):
            return vendor
    return None


def holds_results(sheet_name: str, grid: Grid) -> bool:
    name = bare_name(sheet_name)
    return any(name in vendor.sheets and vendor.recognises(grid) for vendor in VENDORS)
