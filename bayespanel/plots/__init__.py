"""Routines that draw arrays and frames. They compute no statistic and know no result type."""
