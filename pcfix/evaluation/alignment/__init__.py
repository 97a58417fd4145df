"""Rigid registration of a scan to its truth."""

from pcfix.evaluation.alignment.registration import Alignment, align, slight_misalignment

__all__ = ["Alignment", "align", "slight_misalignment"]
