"""Upsampling: new points between the measured ones, pulled onto the surface by the denoiser."""

from pcfix.upsampling.upsampler import Upsampled, Upsampler, upsample

__all__ = ["Upsampled", "Upsampler", "upsample"]
