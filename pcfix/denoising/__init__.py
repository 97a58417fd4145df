"""Denoising: the job on arrays, from choosing the rows to limiting the moves."""

from pcfix.denoising.denoiser import Denoiser, denoise
from pcfix.denoising.result import Denoised, Status
from pcfix.denoising.settings import DenoisingOptions

__all__ = ["Denoised", "Denoiser", "DenoisingOptions", "Status", "denoise"]
