"""How far a cloud is from a mesh or a reference cloud: numbers, reports and pictures. Nothing here imports torch."""

from pcfix.evaluation.measure import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
