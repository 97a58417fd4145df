"""How far a cloud is from a mesh or a reference cloud: numbers, reports and pictures. Nothing here imports torch."""

from pcfix.evaluation.alignment import Alignment
from pcfix.evaluation.measure import Evaluation, Truth, evaluate

__all__ = ["Alignment", "Evaluation", "Truth", "evaluate"]
