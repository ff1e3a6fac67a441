"""The whole study: protocol, locked test, report and results folder."""
