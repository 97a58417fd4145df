"""Denoising: the job on arrays, from choosing the rows to guarding the moves."""

from pcfix.denoising.denoiser import Denoiser, denoise
from pcfix.denoising.result import Denoised, Status

__all__ = ["Denoised", "Denoiser", "Status", "denoise"]
